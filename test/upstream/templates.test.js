import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";
import { compileTemplate } from "../../dist/model/chat/jinja.js";
import { publishedTemplate } from "../support/gguf.js";

/** As Transformers sets Jinja up. Its `generation` tag writes nothing. */
const RENDER = `
import datetime, json, re, sys
from jinja2.sandbox import ImmutableSandboxedEnvironment
source, values = json.load(sys.stdin)
jinja = ImmutableSandboxedEnvironment(trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"])
jinja.filters["tojson"] = lambda value, indent=None: json.dumps(value, ensure_ascii=False, indent=indent)
jinja.globals["strftime_now"] = datetime.datetime.now().strftime
source = re.sub(r"({%-?) *(end)?generation *(-?%})", r"\\1 set _ = 0 \\3", source)
sys.stdout.write(jinja.from_string(source).render(**values))`;

const properties = {
  a: { type: ["string", "null"], default: null },
  b: { type: "boolean", default: true },
  c: { type: "number", default: 1.5, enum: [1.5, null] },
  d: { anyOf: [{ type: "string" }, { type: "null" }] },
};
const given = { a: null, b: true, c: 1.5, d: "it's", e: { k: [null] } };
const call = { id: "123456789", type: "function", function: { name: "edit", arguments: given } };
const CONVERSATION = {
  tools: [{ type: "function", function: { name: "edit", description: "Changes é.", parameters: { properties } } }],
  messages: [
    { role: "system", content: "Be brief." },
    { role: "user", content: "Go." },
    { role: "assistant", content: "", reasoning_content: "First edit.", tool_calls: [call] },
    { role: "tool", content: "Done.", tool_call_id: call.id },
  ],
  add_generation_prompt: true,
  bos_token: "<s>",
  eos_token: "</s>",
};

for (const name of [
  "Qwen3-Coder",
  "Qwen3.5-4B",
  "Qwen-Qwen2.5-7B-Instruct",
  "ibm-granite-granite-4.1",
  "unsloth-mistral-Devstral-Small-2507",
  "HuggingFaceTB-SmolLM3-3B",
]) {
  test(`${name}'s template renders as it does in Python`, () => {
    const source = publishedTemplate(name);
    for (const enable_thinking of [false, true]) {
      const values = { ...CONVERSATION, enable_thinking };
      const input = JSON.stringify([source, values]);
      assert.equal(compileTemplate(source)(values), execFileSync("python3", ["-c", RENDER], { input }).toString());
    }
  });
}
