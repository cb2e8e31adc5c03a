import type { Tree } from "../base/tree.js";
import { distinct } from "../ecosystems/locked.js";
import { namesIn, outcomeIn, signatureOf, type TestOutcome } from "./failures.js";
import { FIXED, type Rig } from "./rig.js";
import type { FlawProof } from "./shapes.js";

const LIBRARY_SECONDS = 30;

/** One case of a proof, on one copy of the library. */
export interface Trial {
  proof: FlawProof;
  name: string;
  outcome: TestOutcome;
  /** Whether it fails in the way that it does on upstream's own flawed code. */
  showsFlaw: boolean;
}

/** In the same order for every copy. */
export async function tryProofs(rig: Rig, proofs: FlawProof[], copy: Tree): Promise<Trial[]> {
  const trials: Trial[] = [];
  for (const proof of proofs) {
    const functions = proofs.filter(({ file }) => file === proof.file).map((each) => each.function);
    const run = await rig.run({ copy }, { file: proof.file, functions }, proof.seconds);
    for (const known of proof.cases) {
      const outcome = outcomeIn(run, known);
      const showsFlaw = outcome.kind === "failed" && signatureOf(outcome.failure) === signatureOf(known.failure);
      trials.push({ proof, name: known.name, outcome, showsFlaw });
    }
  }
  return trials;
}

/** Runs the library's tests of the changed code. One that the fixed release fails too was changed on purpose. */
export async function libraryTests(rig: Rig, before: Tree, after: Tree): Promise<{ passed: number; broken: string[] }> {
  const { linked, others, related } = rig.selection;
  let passed = 0;
  const broken: string[] = [];
  for (const file of distinct([...(linked.length > 0 ? linked : others).map((each) => each.file), ...related])) {
    const first = await rig.run({ copy: before }, { file }, LIBRARY_SECONDS);
    const places = namesIn(first).map((name, position) => ({ name, position }));
    let passing = places.filter((place) => outcomeIn(first, place).kind === "passed");
    passed += passing.length;
    for (const round of passing.length > 0 ? [0, 1] : []) {
      const patched = await rig.run({ copy: after }, { file }, LIBRARY_SECONDS, round);
      passing = passing.filter((place) => outcomeIn(patched, place).kind !== "passed");
      if (passing.length === 0) break;
    }
    if (passing.length === 0) continue;
    const fixed = await rig.run(FIXED, { file }, LIBRARY_SECONDS);
    broken.push(...passing.filter((place) => outcomeIn(fixed, place).kind === "passed").map(({ name }) => name));
    passed -= passing.length;
  }
  return { passed, broken };
}
