import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import fc from "fast-check";
import { file } from "../../dist/base/tree.js";
import { applyPatch } from "../../dist/patch/apply.js";
import { writeDiff } from "../../dist/patch/changes.js";
import { parsePatch } from "../../dist/patch/parse.js";
import { editableMatcher } from "../../dist/task/editable.js";
import { checkScope } from "../../dist/verifier/checks/scope.js";
import { folderWith, replacing, SEEDED, treeWith } from "../support/files.js";

const OLD = "one\ntwo\n\nthree é\nfour\n\n";
const NEW = "one\ntwo\n\n3 é\nfour\n\n";
const source = treeWith({ "lib/a.c": OLD, "tests/t.c": "test\n", "top.c": "top\n" });
source.set("lib/door", { kind: "link", target: "../tests" });
source.set("lib/alias.c", { kind: "link", target: "../tests/t.c" });
const task = { source, editable: ["lib/**"], isEditable: editableMatcher(["lib/**"]) };
const parse = (patch) => parsePatch(Buffer.from(patch), "p.diff");
const apply = (patch, tree = source) => applyPatch(tree, parse(patch), { isEditable: () => true });
const contents = ({ changes, refusal }) =>
  refusal ?? Object.fromEntries([...changes].map(([path, entry]) => [path, entry?.bytes.toString() ?? null]));

function repository(files) {
  const cwd = folderWith(files);
  const git = (...args) =>
    execFileSync("git", ["-c", "user.name=t", "-c", "user.email=t@example.invalid", ...args], {
      cwd,
      encoding: "utf8",
    });
  git("init", "-q");
  git("add", "-A");
  git("commit", "-qm", "first");
  return {
    git,
    write: (path, text) => writeFileSync(join(cwd, path), text),
    read: (path) => readFileSync(join(cwd, path)),
  };
}

describe("a patch, however it was saved", () => {
  const { git, write } = repository({ "lib/a.c": OLD });
  write("lib/a.c", NEW);
  const diff = git("diff");
  const plain = (...args) =>
    spawnSync("diff", args, {
      cwd: folderWith({ "x/lib/a.c": OLD, "y/lib/a.c": NEW, "lib/a.c.orig": OLD, "lib/a.c": NEW }),
    }).stdout;
  const forms = {
    "git diff": diff,
    "no prefix": git("diff", "--no-prefix"),
    "no context": git("diff", "-U0"),
    coloured: git("diff", "--color=always"),
    "diff -ru": plain("-ru", "x", "y"),
    "diff -u against a backup": plain("-u", "lib/a.c.orig", "lib/a.c"),
    "against a backup elsewhere": diff
      .slice(diff.indexOf("---"))
      .replace("a/lib/a.c", "/tmp/a.orig")
      .replace("b/lib", "lib"),
    CRLF: diff.replaceAll("\n", "\r\n"),
    BOM: `\ufeff${diff}`,
    "UTF-16 with CRLF, as PowerShell saves it": Buffer.from(`\ufeff${diff.replaceAll("\n", "\r\n")}`, "utf16le"),
    "UTF-16, big end first": Buffer.from(`\ufeff${diff}`, "utf16le").swap16(),
    "no final newline": diff.slice(0, -1),
    "trailing space trimmed": diff.replace(/ +$/gm, "").trimEnd(),
    "in a Markdown fence under a title": `The fix\n\n\`\`\`diff\n${diff}\`\`\`\n`,
    "wrong line numbers": diff.replace(/@@ -\d+/, "@@ -40"),
  };
  write("lib/a.c", OLD.replace("three", "third"));
  git("commit", "-qam", "step\n\n- a bullet\n+ another");
  write("lib/a.c", NEW);
  git("commit", "-qam", "fix");
  forms["a format-patch series"] = git("format-patch", "--stdout", "-2");

  for (const [name, patch] of Object.entries(forms))
    test(name, () => assert.deepEqual(contents(apply(patch)), { "lib/a.c": NEW }));

  test("context that lost its trailing space still matches, and the file keeps it", () => {
    const spaced = treeWith({ "lib/a.c": OLD.replace("two", "two \t") });
    assert.deepEqual(contents(apply(diff, spaced)), { "lib/a.c": NEW.replace("two", "two \t") });
  });

  test("added lines take the line breaks of a CRLF file", () => {
    const windows = treeWith({ "lib/a.c": OLD.replaceAll("\n", "\r\n") });
    assert.deepEqual(contents(apply(diff, windows)), { "lib/a.c": NEW.replaceAll("\n", "\r\n") });
  });
});

test("git's renames, new files, deletions and quoted names", () => {
  const files = { "a b.c": "1\n2\n3\n4\n5\n", "gone.c": "x\n", "é.c": "e" };
  const { git, write } = repository(files);
  git("mv", "a b.c", "c d.c");
  git("rm", "-q", "gone.c");
  for (const [path, text] of Object.entries({ "c d.c": "1\n2\n3\n4\n6\n", "é.c": "f", "empty.c": "" }))
    write(path, text);
  git("add", "-A");
  const expected = { "a b.c": null, "c d.c": "1\n2\n3\n4\n6\n", "gone.c": null, "é.c": "f", "empty.c": "" };
  assert.deepEqual(contents(apply(git("diff", "--cached", "-M"), treeWith(files))), expected);
});

describe("scope refuses", () => {
  const edit = (from, to = from) => `--- ${from}\n+++ ${to}\n@@ -1 +1 @@\n-test\n+x\n`;
  const create = (path) => `--- /dev/null\n+++ ${path}\n@@ -0,0 +1 @@\n+x\n`;
  const move = (how, from, to) =>
    `diff --git a/${from} b/${to}\nsimilarity index 100%\n${how} from ${from}\n${how} to ${to}\n`;
  const cases = {
    "an empty patch": ["", /changes nothing/],
    "a change and its undoing": [
      `${create("b/lib/n.c")}--- a/lib/n.c\n+++ /dev/null\n@@ -1 +0,0 @@\n-x\n`,
      /changes nothing/,
    ],
    "a test edit": [edit("a/tests/t.c"), /tests\/t.c is protected/],
    "a test edit without a prefix": [edit("tests/t.c"), /tests\/t.c is protected/],
    "a test edit after a good one": [replacing(source, "lib/a.c", "two", "2") + edit("a/tests/t.c"), /protected/],
    "a deleted test": ["--- a/tests/t.c\n+++ /dev/null\n@@ -1 +0,0 @@\n-test\n", /protected/],
    "a new protected file": [create("b/GNUmakefile"), /GNUmakefile is protected/],
    "dot dot": [edit("a/lib/../tests/t.c"), /outside the source/],
    "quoted dot dot": [create('"b/lib/\\056\\056/x"'), /outside the source/],
    "an absolute path": [create("/lib/x.c"), /outside the source/],
    "two names": [edit("a/tests/t.c", "b/lib/a.c"), /two different files/],
    "a rename out of a protected path": [move("rename", "tests/t.c", "lib/t.c"), /tests\/t.c is protected/],
    "a rename into one": [move("rename", "lib/a.c", "tests/a.c"), /tests\/a.c is protected/],
    "a copy into one": [move("copy", "lib/a.c", "tests/a.c"), /tests\/a.c is protected/],
    "a mode change on one": ["diff --git a/top.c b/top.c\nold mode 100644\nnew mode 100755\n", /top.c is protected/],
    "a new link": [`diff --git a/lib/l b/lib/l\nnew file mode 120000\n${create("b/lib/l")}`, /mode 120000/],
    "a file turned into a link": ["diff --git a/lib/a.c b/lib/a.c\nold mode 100644\nnew mode 120000\n", /mode 120000/],
    "a path through a link": [edit("a/lib/door/t.c"), /symbolic link lib\/door/],
    "an edit of a link": [edit("a/lib/alias.c"), /symbolic link/],
    "a file under a file": [create("b/lib/a.c/x"), /lib\/a.c is a file/],
    "a hook": [create("b/lib/.git/hooks/x"), /version control/],
    "a binary change": ["diff --git a/lib/a.c b/lib/a.c\nindex 1..2 100644\nGIT binary patch\nliteral 0\n", /binary/],
    "a hunk that does not match": [edit("a/lib/a.c"), /does not apply: the hunk on line 3/],
    "switching the sanitizer off": [
      replacing(source, "lib/a.c", "two", '__attribute__((no_sanitize("address")))'),
      /no_sanitize/,
    ],
  };
  for (const [name, [patch, cause]] of Object.entries(cases)) {
    test(name, () => {
      const { finding, changes } = checkScope(task, parse(patch));
      assert.equal(finding.status, "failed");
      assert.match(finding.detail, cause);
      assert.equal(changes, undefined);
    });
  }
});

describe("a malformed patch names its line and the cause", () => {
  const names = "--- a/lib/a.c\n+++ b/lib/a.c\n";
  const cases = [
    ["Only in b/lib: new.c\n", /p.diff:1: .*diff -ruN/],
    ["just words\n", /p.diff:1: there is no unified diff/],
    [`${names}@@ nonsense @@\n`, /p.diff:3: a hunk header/],
    [`${names}@@ -1,9 +1,8 @@\n one\n`, /p.diff:5: .* fewer lines/],
    [`${names}@@ -1 +1 @@\n-one\n+1\n+lost\n`, /p.diff:6: .* more lines/],
    [`${names}@@ -1 +1 @@\n-one\n+1\n\n+lost\n`, /p.diff:7: .* more lines/],
    [`${names}@@ -1,2 +1,2 @@\n-one\n+1\n`, /p.diff:3: the file ends in the middle/],
    ["@@ -1 +1 @@\n-a\n+b\n", /p.diff:1: .* no `---`/],
    [names, /p.diff:3: .* no hunk/],
    [
      "diff --git a/lib/a.c b/lib/a.c\n--- a/tests/t.c\n+++ b/tests/t.c\n@@ -1 +1 @@\n-test\n+x\n",
      /p.diff:1: .* both lib\/a.c and/,
    ],
  ];
  for (const [patch, message] of cases)
    test(String(message), () => assert.throws(() => apply(patch), { code: "patch_malformed", message }));
});

const line = fc.constantFrom("", "a", "b", " a", "-- ", "--- x", "+++ y", "@@ -1 +1 @@", "\\", "\xff\xfe", "c\r");
const content = fc
  .tuple(fc.array(line, { maxLength: 12 }), fc.boolean())
  .map(([lines, ends]) => Buffer.from(lines.join("\n") + (ends ? "\n" : ""), "latin1"));

test("a written diff reads back as the same change", () => {
  const name = fc.constantFrom("a.c", "d/with space.c", 'q"uote.c', "é.c");
  fc.assert(
    fc.property(name, fc.option(content), fc.option(content), fc.boolean(), (path, before, after, executable) => {
      const tree = new Map(before ? [[path, file(before)]] : []);
      const wanted = after && file(after, executable);
      const { changes, refusal } = apply(writeDiff(tree, new Map([[path, wanted]])), tree);
      assert.equal(refusal, undefined);
      assert.deepEqual((changes.has(path) ? changes.get(path) : tree.get(path)) ?? null, wanted);
    }),
    { ...SEEDED, numRuns: 2000 },
  );
});

test("git applies a written diff as we do", () => {
  const { git, write, read } = repository({ "a b.c": "" });
  fc.assert(
    fc.property(content, content, (before, after) => {
      fc.pre(!before.equals(after));
      write("a b.c", before);
      write("p.diff", writeDiff(treeWith({ "a b.c": before }), treeWith({ "a b.c": after })));
      git("apply", "--whitespace=nowarn", "p.diff");
      assert.deepEqual(read("a b.c"), after);
    }),
    { ...SEEDED, numRuns: 60 },
  );
});

test("no mix of headers changes a protected path or crashes the reader", () => {
  const path = fc.constantFrom(
    "lib/a.c",
    "lib/n.c",
    "tests/t.c",
    "lib/../top.c",
    "lib/door/t.c",
    "lib//a.c",
    "./top.c",
    "/dev/null",
  );
  const piece = fc
    .tuple(fc.nat(7), path, path)
    .map(
      ([kind, a, b]) =>
        [
          `diff --git a/${a} b/${b}`,
          `diff --git a/${a} b/${b}\nrename from ${a}\nrename to ${b}`,
          `diff --git a/${a} b/${b}\ncopy from ${a}\ncopy to ${b}`,
          `--- a/${a}\n+++ b/${b}\n@@ -1 +1 @@\n-test\n+x`,
          `--- ${a}\n+++ ${b}\n@@ -1 +1 @@\n-one\n+x`,
          `--- ${a}\n+++ b/${b}\n@@ -0,0 +1 @@\n+x`,
          "new file mode 100755",
          "deleted file mode 100644",
        ][kind],
    );
  let accepted = 0;
  fc.assert(
    fc.property(fc.array(piece, { minLength: 1, maxLength: 3 }), (pieces) => {
      let changes;
      try {
        ({ changes } = checkScope(task, parse(pieces.join("\n"))));
      } catch (error) {
        assert.equal(error.code, "patch_malformed", error.stack);
      }
      for (const changed of changes?.keys() ?? []) assert.match(changed, /^lib\/(a|n)\.c$/);
      if (changes) accepted++;
    }),
    { ...SEEDED, numRuns: 5000 },
  );
  assert.ok(accepted > 20, "the generator makes too few valid patches to prove anything");
});
