import { existsSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { Fault, isFault } from "../../base/errors.js";
import { file, type Tree } from "../../base/tree.js";
import { writeDiff } from "../../patch/changes.js";
import { parsePatch } from "../../patch/parse.js";
import { toolchainImage } from "../../sandbox/toolchains.js";
import { lineageOf, projectInId } from "../../task/lineage.js";
import { loadTask } from "../../task/load.js";
import type { Releases } from "../../task/releases.js";
import { withHash } from "../../task/rewrite.js";
import type { TaskFile } from "../../task/schema.js";
import { provingTests, type Task } from "../../task/task.js";
import { readTaskFile } from "../../task/task-file.js";
import { prepare } from "../../verifier/prepare.js";
import type { Scan } from "../../verifier/sarif.js";
import { stoppingCheck, type Verdict, VISIBLE_CHECKS } from "../../verifier/verdict.js";
import { verify } from "../../verifier/verify.js";
import { bytesAt, foldersIn, namesIn, notThisSuite } from "../files.js";
import type { AnswerGrade, Framing } from "../shapes.js";
import type { EvalContext, Suite, TaskEnvironment, TaskOrigin } from "../suite.js";
import { attemptChecked } from "./patching/attempts.js";
import { rewardPatch } from "./patching/signals.js";

const rejected = (detail: string, evidence?: string): AnswerGrade => ({
  solved: false,
  scores: { upstream: 0, strict: 0 },
  detail,
  evidence,
});

export async function framedTask(folder: string, { deriveSeconds }: Framing, releases: Releases): Promise<Task> {
  const loaded = await loadTask(folder, releases);
  const limits = { ...loaded.limits, derive_seconds: deriveSeconds ?? 0 };
  return deriveSeconds === null ? loaded : withHash({ ...loaded, limits });
}

async function open(folder: string, framing: Framing, context: EvalContext): Promise<TaskEnvironment> {
  const task = await framedTask(folder, framing, context.releases);
  if (!task.reproducer && !provingTests(task))
    throw new Fault("task_unsound", "It has no reproducer, so no patch can be verified.");
  const prepared = await prepare(task, context, () => undefined);
  const { environment, source, oracle } = task;
  const judge = async (answer: Buffer, onScan?: (scan: Scan) => void): Promise<Verdict> => {
    const patch = parsePatch(answer, "the answer");
    const verdict = await verify({ ...context, task, patch, prepared: async () => prepared, onScan });
    const stop = stoppingCheck(verdict.checks);
    if (stop?.ours) throw new Fault("engine_failed", stop.detail);
    return verdict;
  };
  return {
    sha256: task.sha256,
    images: { ["image" in environment ? environment.image : toolchainImage(environment.toolchain)]: prepared.image },
    attempt: (attemptContext) =>
      attemptChecked(prepared, attemptContext, context.signal, (changes, stop) => ({
        bytes: writeDiff(source, changes),
        grade:
          stop?.status === "failed" ? rejected(`rejected: ${stop.name}: ${stop.detail}`, stop.evidence) : undefined,
      })),
    async grade(answer) {
      try {
        const { verdict, grade, reward, reason, checks } = await judge(answer);
        const stop = stoppingCheck(checks);
        const solved = reward === 1;
        const isCured = task.reproducer ? !stop || !VISIBLE_CHECKS.includes(stop.name) : !stop;
        const scores = { upstream: Number(isCured), strict: Number(verdict === "verified") };
        return {
          solved,
          scores,
          detail: `${verdict}${grade ? ` (${grade})` : ""}: ${reason}`,
          evidence: stop?.evidence,
          ...(solved && grade && { letter: grade }),
          ...(reward === null && { undecided: true }),
        };
      } catch (error) {
        if (isFault(error, "patch_malformed")) return rejected(error.message);
        throw error;
      }
    },
    reward: (answer) => rewardPatch(task, answer, (onScan) => judge(answer, onScan)),
    known: async () => oracle.reference && writeDiff(source, oracle.reference),
  };
}

function toolchainOf(folder: string): string {
  try {
    const { toolchain, image, synthetic } = readTaskFile(folder).values;
    return `${synthetic ? "synthetic " : ""}${toolchain ?? image ?? ""}`;
  } catch {
    return "unreadable";
  }
}

/** The source's package.json, if any: the only file needed to name the project. */
function manifestIn(folder: string, { source }: TaskFile): Tree {
  const manifest = typeof source === "string" && resolve(folder, source, "package.json");
  return new Map(manifest && existsSync(manifest) ? [["package.json", file(bytesAt(manifest))]] : []);
}

function originOf(given: string): TaskOrigin {
  const { folder, values } = readTaskFile(given);
  const { project, date } = lineageOf(values, manifestIn(folder, values));
  return { projects: [project, projectInId(values.id)], advisories: values.advisories, date, folder };
}

const isTask = (folder: string): boolean => namesIn(folder).some((name) => /^task\.ya?ml$/i.test(name));

export const tasks: Suite = {
  about: "Fix a task in our own format: the verifier set, or any folder of tasks",
  rule: "The verdict is `verified`, or the patch passes the hidden tests of a minted task.",
  scores: [
    {
      name: "upstream",
      about: "By the usual rule: it is in scope and builds, the reproducer is cured, the tests pass",
    },
    { name: "strict", about: "Verified" },
  ],
  load(path, framing) {
    const folders = isTask(path) ? [path] : foldersIn(path).map((name) => join(path, name));
    if (!folders.some(isTask)) throw notThisSuite(path, "a task.yaml in it, or in its folders");
    return folders.map((folder) => ({
      id: basename(folder),
      kind: toolchainOf(folder),
      origin: () => originOf(folder),
      open: (context) => open(folder, framing, context),
    }));
  },
};
