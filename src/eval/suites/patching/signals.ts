import { isFault } from "../../../base/errors.js";
import type { Changes } from "../../../patch/changes.js";
import { likeness } from "../../../patch/likeness.js";
import { parsePatch } from "../../../patch/parse.js";
import type { Task } from "../../../task/task.js";
import { checkScope } from "../../../verifier/checks/scope.js";
import { addedResults, type Scan, writeSarif } from "../../../verifier/sarif.js";
import type { CheckName, Verdict } from "../../../verifier/verdict.js";
import type { Reward } from "../../suite.js";

function signalsOf({ source, oracle }: Task, verdict?: Verdict, changes?: Changes): Reward["signals"] {
  const checks = verdict?.checks ?? [];
  const passes = (name: CheckName): number =>
    Number(checks.some((check) => check.name === name && check.status === "passed"));
  return {
    applies: passes("scope"),
    builds: passes("build"),
    cured: passes(oracle.heldOut?.proves ? "held_out" : "reproducer"),
    tests: passes("regression"),
    grade_a: Number(verdict?.grade === "A"),
    audited: Number(verdict?.audit.status === "passed"),
    hangs: Number(checks.some(({ hangs }) => hangs)),
    ...(oracle.reference && { likeness: changes ? likeness(source, changes, oracle.reference) : 0 }),
  };
}

/** The verdict's reward, and beside it how far the patch got. */
export async function rewardPatch(
  task: Task,
  answer: Buffer,
  judge: (onScan: (scan: Scan) => void) => Promise<Verdict>,
): Promise<Reward> {
  try {
    const scans: Scan[] = [];
    const judged = await judge((scan) => scans.push(scan));
    const { verdict, reward, reason } = judged;
    const signals = signalsOf(task, judged, checkScope(task, parsePatch(answer, "the answer")).changes);
    const [scan] = scans;
    const detail = `${verdict}: ${reason}`;
    if (!scan) return { reward, detail, signals };
    const scanner = {
      scanner_new: addedResults(scan.before, scan.after).length,
      scanner_gone: addedResults(scan.after, scan.before).length,
    };
    return { reward, detail, signals: { ...signals, ...scanner }, sarif: writeSarif(scan) };
  } catch (error) {
    if (isFault(error, "patch_malformed")) return { reward: 0, detail: error.message, signals: signalsOf(task) };
    throw error;
  }
}
