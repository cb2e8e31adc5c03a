import { existsSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { packaged, writeAtomically } from "../../base/files.js";
import { withLock } from "../../base/lock.js";
import { runProgram } from "../../base/programs.js";
import { parsedAt } from "../../eval/files.js";
import { type BundleManifest, digestOf } from "../manifest.js";
import type { BuildContext } from "./context.js";

/** The serials that a home has given, by the digest of what each bundle installs. */
const ledgerSchema = z.record(z.string(), z.int());

const commitTime = async (): Promise<number> =>
  existsSync(packaged(".git"))
    ? Number(await runProgram(["git", "log", "-1", "--format=%ct"], { cwd: packaged("") }).catch(() => ""))
    : 0;

/**
 * The serial never comes from the clock, or the same inputs would give another manifest. Feeds and models can change
 * without a new commit, so contents that this home has not built before get a serial above all its earlier ones.
 */
export function serialFor(
  { contents, home, signal }: Pick<BuildContext, "contents" | "home" | "signal">,
  { serial: given, since }: { serial?: number; since: Pick<BundleManifest, "serial">[] },
): Promise<number> {
  const path = join(home, "bundle-serials.json");
  const digest = digestOf({ files: Object.fromEntries(contents.files), links: Object.fromEntries(contents.links) });
  const choose = async (): Promise<number> => {
    const ledger = existsSync(path) ? parsedAt(path, (text) => ledgerSchema.parse(JSON.parse(text))) : {};
    const next = Math.max(await commitTime(), ...Object.values(ledger).map((each) => each + 1), 1);
    const usual = Math.floor(Number(process.env.SOURCE_DATE_EPOCH)) || ledger[digest] || next;
    const serial = given ?? Math.max(usual, ...since.map((earlier) => earlier.serial + 1));
    await writeAtomically(path, JSON.stringify({ ...ledger, [digest]: Math.max(serial, ledger[digest] ?? 0) }));
    return serial;
  };
  return withLock(`${path}.lock`, choose, signal);
}
