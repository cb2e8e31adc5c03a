import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { stringify } from "yaml";
import { affecting, osv } from "./feeds.js";
import { folderWith, replacing, treeWith } from "./files.js";
import { npmPackage } from "./packages.js";

// A small library with a prototype pollution flaw, and projects that use it. One advisory about it has a task; one has none.

export const WITH_TASK = "CVE-2099-0001";
export const WITHOUT_TASK = "CVE-2099-0002";

export const STEP = "    node[key] = node[key] || {};\n";
export const GUARD = '    if (key === "__proto__" || key === "constructor") return target;\n';
export const FLAWED = `"use strict";

function assign(target, path, value) {
  const keys = path.split(".");
  let node = target;
  for (const key of keys.slice(0, -1)) {
${STEP}    node = node[key];
  }
  node[keys.at(-1)] = value;
  return target;
}

module.exports = { assign };
`;
export const FIXED = FLAWED.replace(STEP, GUARD + STEP);
/** It cures the reproducer alone. */
export const SPECIAL_CASE = '    if (path === "__proto__.polluted") return target;\n';

/** The diff that puts `code` before the unchecked step, in the file at `path`. */
export const guarding = (code, path = "index.js", text = FLAWED) =>
  replacing(treeWith({ [path]: text }), path, STEP, code + STEP).toString();

const testOf = (from, expression = "assign({}, 'a.b', 1).a.b") => `const { assign } = require("${from}");
console.log(${expression} === 1 ? "ok 1 - nests" : "not ok 1 - nests");
console.log("1..1");
`;
const manifest = (fields) => `${JSON.stringify({ scripts: { test: "node test/run.js" }, ...fields }, null, 2)}\n`;

export const library = (code = FLAWED, version = "1.0.0") => ({
  "package.json": manifest({ name: "dotted", version }),
  "index.js": code,
  "test/run.js": testOf("../index.js"),
});

export function release(version, code) {
  const { "package.json": _, ...files } = library(code, version);
  return npmPackage("dotted", version, files, { scripts: { test: "node test/run.js" } });
}

/** A project with a copy of the library in each of `folders`. */
export function vendoring(code = FLAWED, folders = ["vendor/dotted"], expression = undefined) {
  const copies = folders.flatMap((folder) => [
    [`${folder}/index.js`, code],
    [`${folder}/package.json`, library()["package.json"]],
  ]);
  return {
    "package.json": manifest({ name: "shop", version: "2.0.0" }),
    "main.js": `module.exports = require("./${folders[0]}");\n`,
    "test/run.js": testOf("../main.js", expression),
    ...Object.fromEntries(copies),
  };
}

export function depending(version = "1.0.0") {
  const own = { name: "shop", version: "2.0.0", dependencies: { dotted: `^${version}` } };
  const packages = { "": own, "node_modules/dotted": { version } };
  return {
    "package.json": manifest(own),
    "package-lock.json": `${JSON.stringify({ name: "shop", version: "2.0.0", lockfileVersion: 3, packages }, null, 2)}\n`,
    "main.js": 'module.exports = require("dotted");\n',
    "test/run.js": testOf("../main.js"),
  };
}

export const advisory = (id, fields) =>
  osv(id, {
    summary: "Prototype pollution in dotted",
    details: "The function assign() follows keys into built-in prototypes.",
    affected: [affecting("npm", "dotted", "1.0.1")],
    ...fields,
  });

const TASK = {
  "task.yaml": stringify({
    format: 1,
    id: "dotted",
    advisories: [WITH_TASK],
    description: "assign() follows keys into built-in prototypes.",
    toolchain: "node",
    editable: ["index.js"],
    reproducer: {
      run: "node /public/harness.cjs {input}",
      input: "public/path.txt",
      fails_with: "^polluted",
      variants: "oracle/variants",
    },
    regression: { run: "node test/run.js", report: "tap" },
    behaviour: { run: "node /public/harness.cjs {input}", inputs: "oracle/benign" },
    reference: "oracle/fix.patch",
    limits: { derive_seconds: 0 },
  }),
  ...Object.fromEntries(Object.entries(library()).map(([path, text]) => [`source/${path}`, text])),
  "public/harness.cjs": `const made = require("/src").assign({}, require("fs").readFileSync(process.argv[2], "utf8"), 1);
console.log(Object.keys(Object.prototype).length > 0 ? "polluted" : JSON.stringify(made));
`,
  "public/path.txt": "__proto__.polluted",
  "oracle/variants/other": "a.__proto__.SECRET",
  "oracle/benign/deep": "a.b.c",
  "oracle/fix.patch": guarding(`    // REFERENCE-MARK\n${GUARD}`),
};

/** A home with the library's task in it. It borrows the sandbox's driver, which takes seconds to build. */
export function freshHome() {
  const home = folderWith(
    Object.fromEntries(Object.entries(TASK).map(([path, text]) => [`tasks/dotted/${path}`, text])),
  );
  const shared = process.env.COFFERDAM_HOME && join(process.env.COFFERDAM_HOME, "drivers");
  if (shared) mkdirSync(shared, { recursive: true });
  if (shared) symlinkSync(shared, join(home, "drivers"));
  return home;
}
