import assert from "node:assert/strict";
import { cpSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { OWN } from "../../dist/bundle/build/application.js";
import { generateKeys } from "../../dist/bundle/keys.js";
import { cofferdam, start } from "./cli.js";
import { fileWith, folderWith, ROOT } from "./files.js";

export const KEYS = generateKeys(folderWith());

/** The least that installs: no model, and only the C toolchain. */
export const BARE = fileWith("name: bare\ntargets: ubuntu24.04\n", "bare.yaml");

export async function build(recipe, flags = [], program = undefined) {
  const out = join(folderWith(), "bundle");
  const { status, json, stderr } = await cofferdam(
    ["bundle", "build", recipe, "--key", KEYS.privateKey, "--out", out, ...flags],
    {},
    program,
  );
  assert.equal(status, 0, stderr);
  return json;
}

/** The program of a later version, whose database the present one cannot read. */
export function nextVersion() {
  const folder = folderWith();
  const filter = (path) => path !== join(ROOT, "python/.tools");
  for (const name of OWN) cpSync(join(ROOT, name), join(folder, name), { recursive: true, filter });
  symlinkSync(join(ROOT, "node_modules"), join(folder, "node_modules"));
  const edit = (name, change) => writeFileSync(join(folder, name), change(readFileSync(join(folder, name), "utf8")));
  edit("package.json", (text) => JSON.stringify({ ...JSON.parse(text), version: "99.0.0" }));
  edit("dist/store/migrations.js", (text) => `${text}\nMIGRATIONS.push("CREATE TABLE later (id INTEGER)");\n`);
  // The builder opens the tests' own home, which must stay as it is.
  edit("dist/store/migrations.js", (text) =>
    text.replace(/^MIGRATIONS\.push/m, 'if (import.meta.url.includes("/releases/")) $&'),
  );
  return join(folder, "dist/cli/main.js");
}

/** Installs in the foreground. Returns the installer's result, and a way to run the installed command. */
export async function installed(bundle, prefix, ...flags) {
  const args = [
    join(bundle.path, "install.sh"),
    "--trust",
    KEYS.publicKey,
    "--prefix",
    prefix,
    "--foreground",
    "--json",
    ...flags,
  ];
  const { status, stdout, stderr } = await start(args, {}, "sh").ended;
  assert.equal(status, 0, stderr);
  const program = join(prefix, "bin/cofferdam");
  return { ...JSON.parse(stdout), program, run: (...more) => cofferdam(more, {}, program) };
}
