import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { gradePlaces, withGaps } from "../../dist/verifier/source-grade.js";
import { SEEDED } from "../support/files.js";

const place = fc.oneof(
  fc.record({ kind: fc.constant("reproducer"), grade: fc.constantFrom(..."ABCD"), reason: fc.constant("") }),
  fc.record({
    kind: fc.constantFrom("analysts_test", "tests", "not_loaded", "not_built"),
    isUpstream: fc.boolean(),
    withAnalystsTest: fc.boolean(),
    haveOthersRun: fc.boolean(),
  }),
);
const gaps = fc.record({
  isUpstream: fc.boolean(),
  testIsNoProof: fc.constantFrom(undefined, "it reads a version"),
  hasUnbuiltProject: fc.boolean(),
  mayRemain: fc.boolean(),
  remainsIn: fc.constantFrom([], ["package-lock.json"]),
});

test("a source has the grade of its worst place, and is verified only with a proof for each and no doubt", () => {
  const property = fc.property(fc.array(place, { maxLength: 3 }), gaps, (places, open) => {
    const together = gradePlaces(places);
    const apart = places.map((each) => gradePlaces([each]).grade);
    assert.equal(together.grade, apart.sort().at(-1) ?? "E");
    const { verdict, grade } = withGaps(together, open);
    assert.ok(grade >= together.grade);
    if (verdict !== "verified") return;
    assert.ok(places.every(({ kind }) => kind === "reproducer" || kind === "analysts_test"));
    assert.deepEqual([open.testIsNoProof, open.mayRemain, open.remainsIn], [undefined, false, []]);
  });
  fc.assert(property, { ...SEEDED, numRuns: 3000 });
});
