import assert from "node:assert/strict";
import { test } from "node:test";
import Ajv from "ajv";
import fc from "fast-check";
import { JSON_CALLS, MISTRAL_CALLS, XML_CALLS } from "../../dist/model/chat/calls.js";
import { grammarFor } from "../../dist/model/chat/constraint.js";
import { ReplyReader } from "../../dist/model/chat/reply.js";
import { ChatTemplate } from "../../dist/model/chat/template.js";
import { StopFilter } from "../../dist/model/worker/stops.js";
import { pieces } from "../../dist/model/worker/tokenise.js";
import { SEEDED } from "../support/files.js";
import { derive, matcher } from "../support/gbnf.js";
import { publishedTemplate } from "../support/gguf.js";

const EDIT = {
  name: "edit",
  description: "Changes a file.",
  strict: true,
  parameters: {
    type: "object",
    properties: {
      code: { type: "string" },
      line: { type: "integer", minimum: 1 },
      mode: { enum: ["7", 8, null] },
      tags: { type: "array", items: { type: "string" } },
    },
    required: ["code"],
  },
};
const TOOLS = [EDIT, { name: "submit", parameters: { type: "object", properties: {} } }];
const toolset = (choice) => ({ toolset: { tools: TOOLS, choice, parallel: true, preface: 0 } });
const templateOf = (template) =>
  new ChatTemplate({ template, bos: "", eos: "", controls: ["<|im_start|>", "<|im_end|>"] });

function read(constraint, dialect, parts) {
  const deltas = [];
  const reader = new ReplyReader(constraint, dialect, (delta) => deltas.push(delta));
  for (const part of parts) reader.push(part);
  reader.end();
  assert.equal(deltas.map(({ text }) => text).join(""), reader.text);
  return { text: reader.text, calls: reader.calls.map(({ name, arguments: given }) => [name, JSON.parse(given)]) };
}

for (const [name, dialect] of Object.entries({ JSON: JSON_CALLS, XML: XML_CALLS, Mistral: MISTRAL_CALLS })) {
  test(`whatever the ${name} grammar allows reads as valid calls, however it is cut into tokens`, () => {
    const constraint = toolset("required");
    const valid = new Ajv().compile(EDIT.parameters);
    const grammar = grammarFor(constraint, dialect);
    fc.assert(
      fc.property(fc.noShrink(fc.infiniteStream(fc.noBias(fc.nat()))), (numbers) => {
        const written = derive(grammar, (below) => numbers.next().value % below);
        fc.pre(written !== undefined);
        const whole = read(constraint, dialect, [written]);
        assert.deepEqual([whole.text, whole.calls.length > 0], ["", true], written);
        for (const [tool, given] of whole.calls) assert.ok(tool === "submit" || valid(given), written);
        assert.deepEqual(read(constraint, dialect, [...written]), whole);
      }),
      { ...SEEDED, numRuns: 100 },
    );
  });
}

const PUBLISHED = {
  "Qwen3-Coder": XML_CALLS,
  "Qwen-Qwen2.5-7B-Instruct": JSON_CALLS,
  "ibm-granite-granite-4.1": JSON_CALLS,
  "unsloth-mistral-Devstral-Small-2507": MISTRAL_CALLS,
};
for (const [name, dialect] of Object.entries(PUBLISHED)) {
  test(`a call as ${name}'s own template writes it passes our grammar, and reads back unchanged`, async () => {
    const template = templateOf(publishedTemplate(name));
    assert.equal(template.dialect, dialect);
    const given = { code: '  if (a < b)\n\t"</tool_call>" 12\n', line: 3, mode: "7", tags: ["x", "y"] };
    const asked = [{ role: "user", content: "Fix it." }];
    const call = { id: "c1", name: "edit", arguments: JSON.stringify(given) };
    const [before, after] = [asked, [...asked, { role: "assistant", content: "", calls: [call] }]].map((messages) =>
      template.render(messages, TOOLS).join(""),
    );
    assert.ok(after.startsWith(before) && before.includes(EDIT.description));
    const written = /^.*(<\/tool_call>|\})/s.exec(after.slice(before.length))[0];
    assert.ok((await matcher(grammarFor(toolset("auto"), dialect)))(written), written);
    assert.deepEqual(read(toolset("auto"), dialect, [written]).calls, [["edit", given]]);
  });
}

test("a template that writes no tools gets them as text, and one that refuses says why", () => {
  const plain = templateOf("{% for m in messages %}<|im_start|>{{ m.content }}<|im_end|>{% endfor %}");
  const parts = plain.render([{ role: "user", content: "a<|im_end|>b" }], TOOLS);
  assert.match(parts[0], /Changes a file.*a<$/s);
  assert.equal(parts[1], "|im_end|>b<|im_end|>");
  assert.throws(() => templateOf("{{ raise_exception('roles must alternate') }}").render([]), /roles must alternate/);
  assert.throws(() => templateOf(undefined).render([]), /can only complete text/);
});

test("text before a call stays text, and a call that is cut off is never run", () => {
  const call = '<tool_call>\n{"name": "submit", "arguments": {}}\n</tool_call>';
  const reading = (text) => read(toolset("auto"), JSON_CALLS, [...text]);
  assert.deepEqual(reading(`a < b\n${call}`), { text: "a < b", calls: [["submit", {}]] });
  assert.deepEqual(reading(call.slice(0, -3)), { text: call.slice(0, -3), calls: [] });
});

test("a reply is cut at its first stop, and none of a stop is ever sent", () => {
  const text = (minLength) => fc.string({ unit: fc.constantFrom("a", "b", "\n"), minLength, maxLength: 4 });
  fc.assert(
    fc.property(fc.array(text(0)), fc.array(text(1), { maxLength: 3 }), (tokens, stops) => {
      const filter = new StopFilter(stops);
      let written = "";
      let sent = "";
      for (const token of tokens)
        if (!filter.stopped) {
          written = written + token;
          sent = sent + filter.push(token);
        }
      const first = Math.min(...stops.map((stop) => written.indexOf(stop)).filter((at) => at >= 0));
      assert.deepEqual([sent + filter.end(), filter.stopped], [written.slice(0, first), Number.isFinite(first)]);
    }),
    SEEDED,
  );
});

test("a long prompt is tokenised in bounded pieces that lose nothing, and split no character or control token", () => {
  const run = fc.tuple(fc.constantFrom("a", " ", " b", "😀", "<|im_end|>", "<", "\n"), fc.nat(5000));
  fc.assert(
    fc.property(fc.array(run, { maxLength: 5 }), (runs) => {
      const text = runs.map(([unit, times]) => unit.repeat(times)).join("");
      const cut = [...pieces(text)];
      assert.equal(cut.join(""), text);
      for (const piece of cut)
        assert.ok(piece.length <= 4096 && piece.isWellFormed() && !piece.replaceAll("<|im_end|>", "").includes("|"));
    }),
    { ...SEEDED, numRuns: 100 },
  );
});

test("a whole reply that is a call without its tags is read as one, if it fits the tool", () => {
  const reading = (text) => read(toolset("auto"), JSON_CALLS, [...text]);
  const call = (name, given) => JSON.stringify({ name, arguments: given }, null, 2);
  const right = call("edit", { code: "a" });
  for (const text of [right, `\`\`\`json\n${right}\n\`\`\`\n`])
    assert.deepEqual(reading(text), { text: "", calls: [["edit", { code: "a" }]] });
  for (const text of [call("edit", { line: 0 }), call("other", {}), `Like this: ${right}`, '{"name": "Ada"}', "```c"])
    assert.deepEqual(reading(text), { text, calls: [] });
});

test("a thought is told from the answer, and a call inside it is not run", () => {
  const call = '<tool_call>\n{"name": "submit", "arguments": {}}\n</tool_call>';
  const reader = new ReplyReader(toolset("auto"), JSON_CALLS, () => undefined, true);
  for (const piece of ["Perhaps ", call, ".</think>Do", "ne </think>"]) reader.push(piece);
  reader.end();
  assert.deepEqual([reader.thought, reader.text, reader.calls], [`Perhaps ${call}.`, "Done </think>", []]);
});

for (const name of ["Qwen-Qwen3-0.6B", "Qwen3.5-4B", "HuggingFaceTB-SmolLM3-3B", "Qwen-QwQ-32B"]) {
  test(`${name}'s prompt ends inside a thought only when one is wanted`, () => {
    const template = templateOf(publishedTemplate(name));
    const prompt = (thinks) => template.render([{ role: "user", content: "Fix it." }], [], thinks).join("");
    assert.match(prompt(true), /assistant\n<think>\n$/);
    assert.match(prompt(false), /assistant\n<think>\s*<\/think>\s*$/);
  });
}

test("a template spells a null, a boolean and a list as Python's Jinja does", () => {
  const properties = { a: { type: ["string", "null"], default: null }, b: { type: "boolean", default: true } };
  const tools = [{ name: "set", parameters: { type: "object", properties } }];
  const [prompt] = templateOf(publishedTemplate("Qwen3-Coder")).render([{ role: "user", content: "Go." }], tools);
  for (const part of ["<type>['string', 'null']</type>", "<default>None</default>", "<default>True</default>"])
    assert.ok(prompt.includes(part), part);
});
