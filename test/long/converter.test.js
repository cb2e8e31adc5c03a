import assert from "node:assert/strict";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { runProgram } from "../../dist/base/programs.js";
import { readCards } from "../../dist/model/storage/cards.js";
import { fetchFromHub } from "../../dist/model/storage/pull.js";
import { Guard } from "../../dist/net/guard.js";
import { cofferdam, HOME } from "../support/cli.js";
import { folderWith, ROOT } from "../support/files.js";
import { trainersPython } from "../support/python.js";
import { serving } from "../support/server.js";

test("a trainer's checkpoint and its LoRA adapter, once imported, generate what they do in Transformers", async (t) => {
  const python = await trainersPython(HOME);
  const out = folderWith();
  const tokenizer = folderWith();
  const guard = new Guard();
  t.after(() => guard.close());
  const card = readCards().find(({ id }) => id === "smollm2-135m");
  for (const name of ["tokenizer.json", "tokenizer_config.json"])
    await fetchFromHub({ guard, say() {} }, { ...card, name, sha256: card.files[name] }, join(tokenizer, name));
  const expected = JSON.parse(await runProgram([python, join(ROOT, "test/support/train.py"), out, tokenizer]));
  assert.notDeepEqual(expected.base, expected.tuned);

  const checkpoint = join(out, "run/checkpoint-100");
  mkdirSync(join(out, "run/checkpoint-20"));
  // As Notepad saves it.
  const config = join(checkpoint, "config.json");
  writeFileSync(config, `\ufeff${readFileSync(config, "utf8").replaceAll("\n", "\r\n")}`, "utf16le");
  const env = { COFFERDAM_HOME: folderWith(), COFFERDAM_PYTHON: python };
  for (const args of [
    [join(out, "run"), "--id", "base"],
    [join(out, "adapter"), "--id", "tuned", "--base", "base", "--original", checkpoint],
  ]) {
    const { status, stderr } = await cofferdam(["model", "import", ...args, "--type", "f32"], env);
    assert.equal(status, 0, stderr);
  }
  const server = await serving(t, [], env);
  for (const [model, { prompt, text }] of Object.entries(expected)) {
    assert.equal((await cofferdam(["model", "use", model], env)).status, 0);
    const { choices } = await server.client.completions.create({
      model,
      prompt,
      temperature: 0,
      max_tokens: 4,
    });
    assert.equal(choices[0].text, text);
  }
});
