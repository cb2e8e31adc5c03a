import { posix } from "node:path";
import { clip } from "../../base/text.js";
import { file as fileOf } from "../../base/tree.js";
import { GO_MANAGER } from "../../ecosystems/go/index.js";
import { folderOf } from "../../ecosystems/inventory/format.js";
import { distinct } from "../../ecosystems/locked.js";
import { ProjectFiles } from "../../languages/project-files.js";
import { parseGoTest } from "../../languages/reports.js";
import { outputOf, succeeded } from "../../sandbox/sandbox.js";
import { quote } from "../../sandbox/transfer.js";
import {
  DID_NOT_END,
  type FileRun,
  type LibraryTest,
  RIG_FOLDER,
  type RigDriver,
  type RigShell,
  type TestSelection,
  withCodeOf,
} from "./driver.js";

const PROGRAM = `${RIG_FOLDER}/tests`;
const COMPILE_SECONDS = 900;
const FILE_SECONDS = 300;
const MOST_ROUNDS = 16;
const MOST_BORROWED = 30;
const DECLARATION = /^(func|var|const|type)\b/;
const MARK = "=== FUNCTION ";
const ALONE = "rm -rf vendor; export GOWORK=off";

const packageOf = (file: string): string => quote(`./${folderOf(file)}`);

async function install({ library, install: run }: RigShell, tests: string[]): Promise<void> {
  const packages = distinct(tests.map(packageOf)).join(" ");
  await run(`${ALONE}; { [ -f go.mod ] || go mod init ${quote(library.name)}; } &&
    go list -e -mod=mod -deps -test ${packages} >/dev/null && touch go.sum && cp go.mod go.sum ${RIG_FOLDER}/`);
}

/** Empties the declarations, or the imports, that hold these lines. Other lines keep their numbers. */
export function withoutDeclarations(code: string, numbers: number[]): string {
  const lines = code.split("\n");
  const dropped = new Set<number>();
  for (const at of numbers.map((number) => number - 1)) {
    const start = lines.findLastIndex((line, index) => index <= at && DECLARATION.test(line));
    const next = lines.findIndex((line, index) => index > at && DECLARATION.test(line));
    const end = next < 0 ? lines.length : next;
    if (start < 0) dropped.add(at);
    else for (let index = start; index < end; index++) dropped.add(index);
  }
  return lines.map((line, index) => (dropped.has(index) ? "" : line)).join("\n");
}

/** A file of tests that holds the fixed release's own declaration of a name, such as a new limit or error. */
export function borrowedFor(fixed: ProjectFiles, folder: string, name: string): string | undefined {
  const start = new RegExp(
    `^(?:(?:func|var|const|type) ${name}\\b.*\\n(?:(?:[\\t)}].*)?\\n)*|(const|var) \\(\\n(?:(?:\\t.*)?\\n)*?\\t(${name}\\b.*=.*))`,
    "m",
  );
  for (const each of fixed.matching(/(?<!_test)\.go$/).filter((path) => folderOf(path) === folder)) {
    const text = fixed.text(each);
    const [whole, keyword, line] = start.exec(text) ?? [];
    const head = /^package \w+/m.exec(text)?.[0];
    const imports = /^import (\([^)]*\)|.*)/m.exec(text)?.[0] ?? "";
    if (whole) return `${head}\n\n${imports}\n\n${keyword ? `${keyword} ${line}` : whole}\n`;
  }
  return undefined;
}

/**
 * Newer tests name what older code lacks, and one such name would keep the whole package's tests from compiling. The
 * older code does not use a borrowed declaration, so it behaves as it did. What still does not compile is dropped.
 */
async function compile(shell: RigShell, file: string): Promise<boolean> {
  const script = `${ALONE}; rm -f ${PROGRAM}; cp ${RIG_FOLDER}/go.mod ${RIG_FOLDER}/go.sum . &&
    go test -c -mod=mod -vet=off -gcflags=-e -ldflags='-s -w' -o ${PROGRAM} ${packageOf(file)}`;
  for (let round = 0; round < MOST_ROUNDS; round++) {
    const outcome = await shell.run(script, COMPILE_SECONDS);
    if (succeeded(outcome)) return true;
    const { files, library } = shell;
    const errors = [...outputOf(outcome).matchAll(/^(?:\.\/)?(\S+_test\.go):(\d+):(.*)/gm)].filter(([, name = ""]) =>
      files.has(name),
    );
    if (errors.length === 0) return false;
    const missing = distinct(
      errors.flatMap(([, , , message = ""]) => /undefined: (?:\w+\.)?(\w+)$/.exec(message)?.[1] ?? []),
    );
    const borrowed = missing.slice(0, MOST_BORROWED).flatMap((name) => {
      const path = files.path(posix.join(folderOf(file), `borrowed_${name}_0_test.go`));
      const code = round < MOST_ROUNDS / 2 && !files.tree.has(path) && borrowedFor(library.files, folderOf(file), name);
      return code ? [[path, fileOf(code)] as const] : [];
    });
    const edited = distinct(errors.map(([, name = ""]) => name)).map((name) => {
      const numbers = errors.filter((error) => error[1] === name).map(([, , line]) => Number(line));
      return [files.path(name), fileOf(withoutDeclarations(files.text(name), numbers))] as const;
    });
    await shell.write(new Map(borrowed.length > 0 ? borrowed : edited));
  }
  return false;
}

function testsOf(name: string, printed: string): LibraryTest[] {
  const { tests } = parseGoTest(printed);
  const said = printed.replace(/^\s*(=== |--- |FAIL$).*\n/gm, "").trim();
  const failure = /^panic: test timed out/m.test(printed) ? DID_NOT_END : clip(said, 4000);
  const results = tests.map((test): LibraryTest => {
    const own = printed
      .split(`=== RUN   ${test.name}\n`)[1]
      ?.split(/^\s*(?:===|---) /m)[0]
      ?.trim();
    const told = test.status === "failed" && { failure: clip(own || failure, 4000) };
    return { name: test.name, function: name, status: test.status, ...told };
  });
  const hasBrokenOff = printed.includes("=== RUN") && !tests.some((test) => test.name === name);
  return hasBrokenOff ? [...results, { name, function: name, status: "failed", failure }] : results;
}

export const testFunctionsIn = (code: string): string[] =>
  [...code.matchAll(/^func ((?:Test|Fuzz)\w*)\(\w+ \*testing\.[TF]\)/gm)].map(([, name = ""]) => name);

/** Each function has a process of its own, since one that panics ends all the others. */
async function run(shell: RigShell, { file, functions }: TestSelection, seconds: number): Promise<FileRun> {
  if (!(await compile(shell, file))) return { tests: [] };
  const names = testFunctionsIn(shell.files.text(file)).filter((name) => functions?.includes(name) ?? true);
  const each = `echo; echo "${MARK}$name"; ${PROGRAM} -test.v -test.timeout ${seconds}s -test.run "^$name\\$" 2>&1 | head -c 2000000`;
  const outcome = await shell.run(
    `cd ${packageOf(file)} && for name in ${names.join(" ")}; do ${each}; done`,
    FILE_SECONDS,
  );
  const parts = outcome.stdout.toString().split(`\n${MARK}`).slice(1);
  return { tests: parts.flatMap((part) => testsOf(part.slice(0, part.indexOf("\n")), part.replace(/.*\n/, ""))) };
}

export const GO_RIG: RigDriver = {
  manager: GO_MANAGER,
  folderOf(tree, name) {
    const files = new ProjectFiles(tree, "");
    const own = files
      .matching(/(^|\/)go\.mod$/)
      .find((path) => /^module +"?([^"\s]+)/m.exec(files.text(path))?.[1] === name);
    return folderOf(own ?? "");
  },
  isTest: (name) => name.endsWith("_test.go") && !/(^|\/)(vendor|testdata)\//.test(name),
  install,
  withCopy: ({ files }, copy) =>
    withCodeOf(files, copy, (name) => {
      const isCode = name.endsWith(".go") || (copy.has(name) && !/^go\.(mod|sum)$/.test(posix.basename(name)));
      return isCode && !/_test\.go$|(^|\/)testdata\//.test(name);
    }),
  run,
};
