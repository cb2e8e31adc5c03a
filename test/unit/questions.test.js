import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { cti } from "../../dist/eval/suites/cti/cti.js";
import { generateQuestions } from "../../dist/eval/suites/cti/generate.js";
import { readNameLists } from "../../dist/eval/suites/cti/pickle.js";
import { osv, storeWith } from "../support/feeds.js";
import { fileWith, folderWith, SEEDED } from "../support/files.js";

const VECTOR = "CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:H/I:H/A:H";
const V4 = "CVSS:4.0/AV:N/AC:L/AT:N/PR:N/UI:N/VC:H/VI:H/VA:H/SC:N/SI:N/SA:N";
const graded = async (item, reply) => (await item.open()).grade(Buffer.from(reply));
const minerva = (reward_fn, truth, metadata) =>
  cti.load(
    fileWith(
      JSON.stringify({ task: "t", input: { prompt: "p" }, ground_truth: { truth }, reward_fn, metadata }),
      "q.jsonl",
    ),
  )[0];

/** The reward function, the truth, and then replies with their scores. */
const FORMULAS = [
  [
    "reward_cwe_ids",
    ["CWE-79", "CWE-89"],
    { "cwe-89 and CWE-79": 1, "Not CWE-89.\nCWE-79": 2 / 3, "CWE-790": 0, "<think>CWE-79, CWE-89": 0 },
  ],
  [
    "reward_technique_id",
    "T1059.003",
    { "\\boxed{\\text{T1059.003}}\nnot T1566": 1, T1059: 0.5, "T1059.001": 0.5, T1566: 0 },
  ],
  ["reward_technique_id_only", "T1059.003", { "T1059.001": 1 }],
  ["reward_technique_ids", ["T1059", "T1566"], { "T1566, T1059": 1, T1059: 0 }],
  ["reward_tactic_ids", ["TA0001"], { "TA0001, TA0002, TA0003": 0.5 }],
  ["reward_mitigation_ids", ["M1018"], { "**M1018**": 1 }],
  ["binary_id", "CAPEC-66", { "It is capec-66.": 1, "CAPEC-6": 0, "CAPEC-66 (a child of CAPEC-248)": 1 }],
  ["binary_id", "B", { "A thought.\n**Answer: B**": 1, "b) the second": 1, "It is B.": 1, "A good option": 0 }],
  ["binary_id", "B", { "The correct answer is B) Sandboxing": 1, "B\n\nExplanation: so.": 1, "<answer>B</answer>": 1 }],
  ["binary_id", "B", { "Answer: B - Sandboxing": 1, "A or B": 0, "A, C, B": 0, "It is not B": 0 }],
  [
    "reward_threat_actor_name",
    "APT28",
    { "The threat actor is APT 28.": 1, "APT28 (Sofacy)": 1, [`APT28\n${"so ".repeat(20)}`]: 1 },
  ],
  ["reward_threat_actor_name", "海莲花", { "???": 0 }],
  ["reward_cvss_v31", VECTOR, { [VECTOR.replace("PR:N", "PR:L")]: 0.9, [VECTOR.replace("A:H", "A:X")]: 0 }],
  ["reward_cvss_v40", V4, { [V4.replace("AV:N", "AV:L")]: 10 / 11 }],
  [
    "reward_threat_actor_name",
    "APT28",
    { "Reasons.\nAnswer: *Fancy-Bear*": 1, APT2: 0, "APT28 or APT29": 0 },
    { aliases: ["Fancy Bear"] },
  ],
];

for (const [name, truth, replies, metadata] of FORMULAS) {
  test(`${name} scores its known answer 1, an empty one 0, and others by its formula`, async () => {
    const item = minerva(name, truth, metadata);
    const known = String(await (await item.open()).known());
    for (const [reply, score] of Object.entries({ [known]: 1, "": 0, ...replies })) {
      const { solved, scores } = await graded(item, reply);
      assert.deepEqual([solved, scores.score.toFixed(6)], [score === 1, score.toFixed(6)], reply);
    }
  });
}

test("a vector with the right score and other metrics is not solved", async () => {
  const { solved, scores } = await graded(
    minerva("reward_cvss_v31", VECTOR.replace("C:H", "C:N")),
    VECTOR.replace("I:H", "I:N"),
  );
  assert.deepEqual([solved, scores.score, scores.deviation], [false, 1, 0]);
});

test("no reply breaks a formula, or scores outside 0 to 1", async () => {
  const items = FORMULAS.map(([name, truth]) => minerva(name, truth));
  const pieces = fc.constantFrom(
    "\\boxed{",
    "}",
    "{",
    "\n",
    "CWE-79",
    "T1059",
    VECTOR,
    "<think>",
    "</think>",
    "B",
    " ",
    "\0",
  );
  const property = fc.asyncProperty(
    fc.constantFrom(...items),
    fc.array(pieces, { maxLength: 60 }),
    async (item, parts) => {
      const { score } = (await graded(item, parts.join(""))).scores;
      assert.ok(score >= 0 && score <= 1);
    },
  );
  await fc.assert(property, SEEDED);
});

test("a table reads the same however it was saved", async () => {
  const clean = 'URL\tPrompt\tGT\nu\t"Which, of ""these""?"\tCWE-79\nu\tAnd this?\tCWE-89\n';
  const hashes = async (content, name = "cti-rcm.tsv") =>
    Promise.all(cti.load(fileWith(content, name)).map(async (item) => [item.id, (await item.open()).sha256]));
  const expected = await hashes(clean);
  assert.equal(expected.length, 2);
  const windows = `\ufeffRoot causes\t\t\r\n\r\n${clean.replaceAll("\n", "\r\n\t\t\r\n")}`;
  for (const saved of [
    windows,
    Buffer.from(windows, "utf16le"),
    clean.replace("Prompt\tGT", "PROMPT \tgt"),
    clean.replaceAll("\t", ";"),
    clean.replaceAll("\t", ","),
  ])
    assert.deepEqual(await hashes(saved), expected);
});

test("a bad row stays in the suite, and fails to open with its cause", async () => {
  const good = JSON.stringify({
    task: "t",
    input: { prompt: "p" },
    ground_truth: "CWE-1",
    reward_fn: "reward_cwe_ids",
  });
  const items = cti.load(fileWith(`${good}\n{"task":\n${good.replace("cwe_ids", "constructor")}\n`, "q.jsonl"));
  await assert.rejects(items[1].open(), /Expected JSON/);
  await assert.rejects(items[2].open(), /no formula for reward_constructor/);
  assert.throws(() => cti.load(fileWith('Prompt\tGT\n"One\tCWE-1\nTwo 5"\tCWE-2\n', "q.tsv")), /quotation mark/);
  assert.throws(() => cti.load(fileWith("Prompt\tGT\nOne\t79\n", "q.tsv")), /bare number/);
  assert.throws(() => cti.load(fileWith("a\tb\n1\t2\n", "q.tsv")), /no column Prompt or GT/);
});

test("CTIBench's attribution takes its answers and aliases from the evaluation folder", async () => {
  const text = (name) => `\x8c${String.fromCharCode(name.length)}${name}\x94`;
  const pickle = (name, ...others) =>
    Buffer.from(`\x80\x04}\x94${text(name)}]\x94(${others.map(text).join("")}es.`, "latin1");
  const [item] = cti.load(
    folderWith({
      "data/cti-taa.tsv": "URL\tText\tPrompt\nu\tA report.\tWho is it?\n",
      "evaluation/responses/cti-taa-responses.tsv": "GT\tother\nSofacy\tX\n",
      "evaluation/alias_dict.pickle": pickle("APT28", "Sofacy", "Fancy Bear"),
      "evaluation/related_dict.pickle": pickle("Fancy Bear", "Sandworm"),
    }),
  );
  const scores = await Promise.all(
    ["Fancy Bear", "Sandworm", "APT1"].map(async (reply) => (await graded(item, reply)).scores),
  );
  assert.deepEqual(
    scores.map(({ score, plausible }) => [score, plausible]),
    [
      [1, 1],
      [0, 1],
      [0, 0],
    ],
  );
  assert.throws(() => readNameLists(Buffer.from("cos\nsystem\n.")), /more than names and lists/);
  assert.throws(() => readNameLists(pickle("a", "b").subarray(0, -3)), /cut short/);
});

test("generated questions come from after the cut-off, and hold no answer or id", async () => {
  const details = `CVE-2099-0002 is a CWE-79 flaw rated ${VECTOR}, in which a page shows a name without escaping it. https://example.test/x`;
  const record = (id, published, more) => ({
    ...osv(id),
    published,
    details,
    severity: [{ type: "CVSS_V3", score: VECTOR }],
    database_specific: { cwe_ids: ["CWE-79"] },
    ...more,
  });
  const advisories = await storeWith(
    record("CVE-2099-0001", "2025-06-30T23:59:59Z"),
    record("CVE-2099-0002", "2025-07-01T00:00:00Z"),
    record("CVE-2099-0003", "2025-08-01T00:00:00Z", { withdrawn: "2025-08-02T00:00:00Z" }),
    record("CVE-2099-0004", "2026-01-01T00:00:00Z"),
  );
  const questions = generateQuestions(advisories, "2025-06-30", "2026-01-01", 10);
  assert.deepEqual(
    questions.map(({ id, ground_truth }) => [id, ...Object.values(ground_truth).flat()]),
    [
      ["cve_to_cwe:CVE-2099-0002", "CWE-79"],
      ["cve_to_cvss_v31:CVE-2099-0002", VECTOR],
    ],
  );
  for (const { input } of questions) assert.doesNotMatch(input.prompt, /2099|CWE-79|AV:N|example/);
  for (const item of cti.load(fileWith(JSON.stringify(questions), "q.json")))
    assert.equal((await graded(item, await (await item.open()).known())).solved, true);
});
