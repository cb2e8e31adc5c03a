import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { Drafter } from "../../dist/model/worker/drafts.js";
import { SEEDED } from "../support/files.js";

test("a draft follows the longest earlier match, and there is none without one", () => {
  const drafter = new Drafter([7, 1, 2, 30, 31, 32, 8, 1, 2, 40, 41, 42, 7, 1]);
  assert.deepEqual(drafter.draft(9), [2, 30, 31]);
  drafter.add(2);
  assert.deepEqual([drafter.draft(9), drafter.draft(1)], [[30, 31, 32], [30]]);
  drafter.add(99);
  assert.deepEqual(drafter.draft(9), []);
});

test("a draft is within its limit, and has followed the last two tokens before", () => {
  fc.assert(
    fc.property(fc.array(fc.nat(3), { maxLength: 80 }), fc.nat(20), (tokens, most) => {
      const draft = new Drafter(tokens).draft(most);
      assert.ok(draft.length <= most);
      assert.ok(tokens.join("").includes([...tokens.slice(-2), ...draft].join("")));
    }),
    SEEDED,
  );
});
