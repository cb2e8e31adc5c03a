import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { chooseItems } from "../../dist/eval/selection.js";
import { pairedDifference, passAt, share, signTest } from "../../dist/eval/statistics.js";
import { selectAmong } from "../../dist/eval/summary.js";
import { fileWith, SEEDED } from "../support/files.js";

const rounded = (values) => values.map((each) => Number(each.toFixed(4)));
const ones = (amount, of) => Array.from({ length: of }, (_, at) => Number(at < amount));

test("Wilson's interval has the values that Newcombe tabulates", () => {
  assert.deepEqual(rounded(share(ones(81, 263)).interval), [0.2553, 0.3662]);
  assert.deepEqual(rounded(share(ones(0, 20)).interval), [0, 0.1611]);
  assert.deepEqual(rounded(share(ones(29, 29)).interval), [0.883, 1]);
});

test("pass@k is the share of all choices of k attempts that hold a pass", () => {
  for (let n = 1; n <= 8; n++) {
    const choices = Array.from({ length: 2 ** n }, (_, bits) => bits);
    for (let k = 1; k <= n; k++) {
      const ofK = choices.filter((bits) => bits.toString(2).replaceAll("0", "").length === k);
      for (let c = 0; c <= n; c++)
        assert.ok(Math.abs(passAt(k, n, c) - ofK.filter((bits) => bits % 2 ** c).length / ofK.length) < 1e-12);
    }
  }
});

test("the sign test is exact, also for thousands of pairs", () => {
  assert.deepEqual(
    rounded([signTest(0, 0), signTest(5, 0), signTest(0, 6), signTest(9, 3), signTest(4, 4)]),
    [1, 0.0625, 0.0313, 0.146, 1],
  );
  assert.deepEqual(rounded([signTest(2062, 1938)]), [0.0518]);
});

test("a paired difference changes sign when the runs change places, and lies within its interval", () => {
  const differences = fc.array(fc.constantFrom(-1, 0, 0.5, 1), { minLength: 1, maxLength: 200 });
  const property = fc.property(differences, (each) => {
    const {
      value,
      interval: [low, high],
    } = pairedDifference(each);
    const swapped = pairedDifference(each.map((one) => -one));
    assert.ok(low <= value && value <= high && Math.abs(swapped.interval[0] + high) < 1e-12);
  });
  fc.assert(property, SEEDED);
});

test("selection goes by visible checks, votes, size and order, and never by the grade", () => {
  const pick = (...standings) =>
    selectAmong(
      standings.map((each, at) => ({
        attempt: at + 1,
        standing: each && { rank: each[0], key: each[1], size: each[2] },
        grade: { solved: at === 0 },
      })),
    ).attempt;
  assert.deepEqual(
    [
      pick([3, "a", 1], [3, "a", 1], [4, "b", 9]),
      pick([4, "a", 1], [4, "b", 9], [4, "b", 9]),
      pick([4, "a", 2], [4, "b", 1]),
      pick(null, null, [0, "a", 1]),
      pick(null, null),
    ],
    [3, 2, 2, 3, 1],
  );
});

test("a subset is chosen by ids, globs or a list as people save it, and a larger sample holds a smaller", () => {
  const items = Array.from({ length: 50 }, (_, at) => ({ id: `${at % 2 ? "curl/arvo_" : "arvo:"}${at}` }));
  const ids = (subset, from = items) => chooseItems(from, subset).map(({ id }) => id);
  const list = fileWith(Buffer.from("\ufeff# mine\r\nARVO:4\r\n\r\narvo:2 \r\n", "utf16le"));
  assert.deepEqual(ids({ only: [`@${list}`, "*_4?,arvo:2"] }), [
    "arvo:2",
    "arvo:4",
    ...[41, 43, 45, 47, 49].map((at) => `curl/arvo_${at}`),
  ]);
  assert.throws(() => ids({ only: ["arvo:1"] }), /No task matches arvo:1/);
  assert.deepEqual(ids({ sample: 5 }).sort(), ids({ sample: 5 }, items.toReversed()).sort());
  assert.equal(ids({ sample: 20 }).filter((id) => ids({ sample: 5 }).includes(id)).length, 5);
});
