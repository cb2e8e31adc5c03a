import { appendFileSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Fault, fileProblem } from "../base/errors.js";
import { writeAtomically } from "../base/files.js";

/** What `--out` holds. The trajectory is written as it happens, so an interrupted episode leaves its part. */
export class OutFolder {
  constructor(readonly path: string) {
    try {
      mkdirSync(path, { recursive: true });
      // An earlier episode's patch must never stand beside this one's verdict. The store still has both.
      for (const name of ["patch.diff", "verdict.json"]) rmSync(join(path, name), { force: true });
      writeFileSync(join(path, "trajectory.jsonl"), "");
    } catch (error) {
      throw new Fault("usage", `Cannot write to ${path}: ${fileProblem(error)}.`);
    }
  }

  append(event: object): void {
    appendFileSync(join(this.path, "trajectory.jsonl"), `${JSON.stringify(event)}\n`);
  }

  async finish(patch: Buffer | null, result: object): Promise<void> {
    await writeAtomically(join(this.path, "patch.diff"), patch ?? "");
    await writeAtomically(join(this.path, "verdict.json"), `${JSON.stringify(result, null, 2)}\n`);
  }
}
