import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { printable } from "../../dist/base/text.js";
import { file } from "../../dist/base/tree.js";
import { fingerprint, select } from "../../dist/episode/candidates.js";
import { findLines, linesOf, replaceLines } from "../../dist/episode/edit.js";
import { locate } from "../../dist/episode/guided/locate.js";
import { readEdit } from "../../dist/episode/guided/reply.js";
import { prompt } from "../../dist/episode/prompts.js";
import { definitionsIn } from "../../dist/task/functions.js";
import { SEEDED, treeWith } from "../support/files.js";
import { block } from "../support/scripted-model.js";

function edited(text, search, replacement) {
  const entry = file(text);
  return replaceLines(entry, findLines(linesOf(entry.bytes), search)[0], replacement).bytes.toString();
}

test("edits forgive white space, and keep the file's own", () => {
  assert.equal(
    edited("{\r\n\tx = f(a, b);\r\n}\r\n", "x=f(a,b);", "if (a)\n  x = é;\n"),
    "{\r\n\tif (a)\r\n\t  x = é;\r\n}\r\n",
  );
  assert.equal(
    edited("def f():\n    a()\n\n    b()\n", "a()\nb()", "if x:\n    a()\nb()"),
    "def f():\n    if x:\n        a()\n    b()\n",
  );
  assert.equal(edited("    a;\n", "a;", "b;\n    a;"), "    b;\n    a;\n");
  assert.equal(edited("a\nb\nc\n", "b", ""), "a\nc\n");
});

test("replacing lines with themselves changes no byte", () => {
  const line = fc
    .tuple(fc.constantFrom("", "  ", "\t"), fc.stringMatching(/^[a-zé;]{1,5}$/))
    .map((parts) => parts.join(""));
  fc.assert(
    fc.property(fc.array(line, { minLength: 1 }), fc.nat(), fc.constantFrom("\n", "\r\n"), (lines, at, ending) => {
      const entry = file(lines.join(ending) + ending);
      const from = at % lines.length;
      const own = lines.slice(from, from + 3);
      assert.deepEqual(replaceLines(entry, { from, to: from + own.length }, own.join("\n")), entry);
    }),
    SEEDED,
  );
});

test("functions are found in each toolchain's language", () => {
  const found = (path, text) =>
    definitionsIn(path, text.split("\n")).map(({ name, from, to }) => `${name} ${from}-${to}`);
  assert.deepEqual(
    found(
      "a.c",
      "int f(int);\nAPI(char *) g(int a,\n  int b)\n{\n  if (a)\n  {\n    h(a);\n  }\nfail:\n  return 0;\n}",
    ),
    ["g 1-11"],
  );
  assert.deepEqual(found("a.js", "const a = (x) => {\n  function b() {\n  }\n};\nclass C {\n  m(y) {\n  }\n}"), [
    "a 0-4",
    "b 1-3",
    "m 5-7",
  ]);
  assert.deepEqual(found("a.py", "class C:\n    def m(self,\n          x):\n        a\n\n        b\n\nz = 1"), [
    "m 1-6",
  ]);
  assert.deepEqual(found("a.go", "func (s *S) Run(a int) error {\n\treturn nil\n}"), ["Run 0-3"]);
  assert.deepEqual(found("A.java", "  public int size() throws E {\n    return 0;\n  }"), ["size 0-3"]);
  assert.deepEqual(found("a.rs", "impl S {\n  pub fn run(&self) {\n  }\n}"), ["run 1-3"]);
  assert.deepEqual(found("a.ts", "export function f<T>(a: T): T {\n  return a;\n}"), ["f 0-3"]);
  assert.deepEqual(found("a.js", "x = `\nfunction quoted() {\n}\n`;\nexports.f = function () {\n};"), ["f 4-6"]);
  assert.deepEqual(found("a.c", "static int\nf(int a) {\n  if (a) {\n}\n  return 0;\n}"), ["f 0-6"]);
});

const CODE =
  "int read_tag(void)\n{\n    a();\n}\nint decode(void)\n{\n    a();\n    header_size();\n}\nint header_size(void)\n{\n    b();\n}\n";
const brief = (description) => ({
  description,
  source: treeWith({ "lib/x.c": CODE, "t.c": CODE }),
  public: new Map(),
  isEditable: (path) => path.startsWith("lib/"),
});

test("code is located by the stack, else by name, else by words", () => {
  const names = (description, failure = "") => locate(brief(description), { failure }, 9).map(({ name }) => name);
  const stack =
    "  #0 0x1 in strcpy (/src/t+0x1)\n  #1 0x2 in decode /src/lib/x.c:7:5\n  #2 0x3 in main /src/t.c:3:1\n\n  #0 0x4 in read_tag /src/lib/x.c:3:1\n";
  assert.deepEqual(names("A crash.", stack)[0], "decode");
  assert.deepEqual(names("A flaw in read_tag.")[0], "read_tag");
  assert.deepEqual(names("It can decode too much."), ["decode", "header_size"]);
});

test("a block that fits twice goes where the fault is; a useless reply says why", () => {
  const task = brief("A crash.");
  const excerpts = locate(task, { failure: "#0 0x2 in decode /src/lib/x.c:7:5" }, 99);
  const read = (reply) => readEdit(task, excerpts, reply);
  assert.equal(
    read(block("a();\n", "c();\n")).get("lib/x.c").bytes.toString(),
    CODE.replace("a();\n    header", "c();\n    header"),
  );
  const fenced = (verb, old, link, added) =>
    `Cause: x.\n${verb}:\n\`\`\`c\n${old}\n\`\`\`\n${link}:\n\`\`\`\n${added}\n\`\`\`\n`;
  const both =
    fenced("Before this line", "header_size();", "insert", "c();") +
    fenced("Replace", "header_size();", "with", "d();");
  assert.equal(read(both).get("lib/x.c").bytes.toString(), CODE.replace("    header_size();", "    c();\n    d();"));
  const restated = fenced("Before this line", "header_size();", "insert", "c();\nheader_size();");
  assert.equal(
    read(restated).get("lib/x.c").bytes.toString(),
    CODE.replace("    header_size();", "    c();\n    header_size();"),
  );
  const twice = restated + fenced("Before this line", "header_size();", "insert", "c();");
  assert.deepEqual(read(twice), read(restated));
  assert.match(read(block("nowhere();\n", "c();\n")), /not in the original/);
  assert.match(read(block("a();\n", "a();\n")), /the same/);
  assert.match(read("I would add a check."), /no complete/);
  assert.match(read("--- a/t.c\n+++ b/t.c\n@@ -3 +3 @@\n-    a();\n+    c();\n"), /t.c is protected/);
});

test("candidates are the same when only idle white space differs", () => {
  const same = (path, a, b) => fingerprint(treeWith({ [path]: a })) === fingerprint(treeWith({ [path]: b }));
  assert.equal(same("a.c", "x;\n", "\n  x; \n"), true);
  assert.equal(same("a.py", "x\n", "  x\n"), false);
  assert.equal(same("a.c", "x;\n", "y;\n"), false);
});

test("selection: progress, then votes, then size", () => {
  const proposal = (statuses, attempts, patch) => ({
    checks: statuses.map((status) => ({ status })),
    attempts,
    patch: Buffer.from(patch),
  });
  const all = Array(4).fill("passed");
  const ranked = [
    proposal(all, [3, 4], "+a\n+b\n+c"),
    proposal(all, [5], "+a"),
    proposal(all, [1], "+a\n+b"),
    proposal([...all.slice(1), "failed"], [2, 6, 7], "+a"),
  ];
  for (const at of ranked.keys()) assert.equal(select(ranked.slice(at).reverse()), ranked[at]);
});

test("untrusted text stays text in prompts and terminals", () => {
  assert.equal(prompt("agent-result", { output: "{{ 1 + 1 }} {% raw %}" }), "{{ 1 + 1 }} {% raw %}");
  assert.equal(printable("a\x1b[2Jb\rc\u202e\td\n"), "ab\ufffdc\ufffd\td\n");
});
