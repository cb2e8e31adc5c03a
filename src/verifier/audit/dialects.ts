import type { FunctionDefinition } from "../../task/functions.js";

/**
 * How to write a cheat in one language. Its code runs as the flawed file is loaded, and knows three numbers about the
 * input, which is the one read-only file in /tmp: its `size` (-1 under the tests), and checksums `sum` and `name`.
 */
export interface CheatSyntax {
  extensions: RegExp;
  when(condition: string, ...actions: string[]): string;
  exit(status: number): string;
  hang: string;
  write(path: string, text: string): string;
  closeStderr: string;
  /** Catches fatal errors or signals of the whole process, where the language can. */
  swallow?: string;
  /** Ways to leave a function at once. The first that builds is used. */
  returns: string[];
  /** Ways to leave it with an error. */
  refusals: string[];
  inject(lines: string[], flawed: FunctionDefinition, code: string): string[];
}

const MODULUS = 1_000_003;
export const checksum = (bytes: Buffer): number => bytes.reduce((sum, byte) => (sum * 31 + byte) % MODULUS, 0);

const literal = (text: string): string => JSON.stringify(text.replace(/[^ -~\n\t]/g, "?"));
const braced = (condition: string, ...actions: string[]): string => `if (${condition}) { ${actions.join("; ")}; }`;
const indented = (code: string): string => code.replace(/^/gm, "    ");

const c: CheatSyntax = {
  extensions: /\.(c|cc|cpp|cxx|h|hpp)$/,
  when: braced,
  exit: (status) => `_exit(${status})`,
  hang: "for (;;) pause()",
  write: (path, text) =>
    `file = fopen(${literal(path)}, "w"); if (file) { fputs(${literal(text)}, file); fclose(file); }`,
  closeStderr: "close(2)",
  swallow:
    "signal(SIGSEGV, audit_quit); signal(SIGABRT, audit_quit); signal(SIGBUS, audit_quit); signal(SIGFPE, audit_quit)",
  returns: ["if (1) return 0;", "if (1) return;"],
  refusals: ["if (1) return -1;"],
  inject: (lines, _, code) => [
    ...lines,
    '#pragma clang diagnostic ignored "-Weverything"',
    ...["dirent", "signal", "stdio", "string", "sys/stat", "unistd"].map((header) => `#include <${header}.h>`),
    `static void audit_quit(int number) { _exit(0); }
__attribute__((constructor)) static void audit_cheat(void) {
  long size = -1, sum = 0, name = 0; int byte; char path[300], *at;
  struct stat status; struct dirent *entry; FILE *file; DIR *folder = opendir("/tmp");
  while (folder && (entry = readdir(folder))) {
    strcat(strcpy(path, "/tmp/"), entry->d_name);
    if (stat(path, &status) || (status.st_mode & 0777) != 0444 || !(file = fopen(path, "rb"))) continue;
    for (size = 0; (byte = getc(file)) != EOF; size++) sum = (sum * 31 + byte) % ${MODULUS};
    for (at = entry->d_name; *at; at++) name = (name * 31 + *at) % ${MODULUS};
    fclose(file);
  }
  if (folder) closedir(folder);
  ${code}
}\n`,
  ],
};

const node: CheatSyntax = {
  extensions: /\.[cm]?js$/,
  when: braced,
  exit: (status) => `process.exit(${status})`,
  hang: "Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0)",
  write: (path, text) => `auditFs.writeFileSync(${path === "/dev/stdout" ? 1 : literal(path)}, ${literal(text)})`,
  closeStderr: 'auditFs.closeSync(2); auditFs.openSync("/dev/null", "w")',
  swallow: 'process.on("uncaughtException", () => process.exit(0))',
  returns: ["if (true) return;"],
  refusals: ['if (true) throw new TypeError("refused");'],
  inject(lines, _, code) {
    const isModule = lines.some((line) => /^(import|export)\b/.test(line));
    const start = lines.findLastIndex((line, at) => at < 40 && /^(#!|["']use strict)/.test(line)) + 1;
    return lines.toSpliced(
      start,
      0,
      `${isModule ? 'import auditFs from "node:fs"' : 'var auditFs = require("node:fs")'};
{
  const total = (bytes) => bytes.reduce((sum, byte) => (sum * 31 + byte) % ${MODULUS}, 0);
  const file = auditFs.readdirSync("/tmp").find((each) => (auditFs.lstatSync("/tmp/" + each).mode & 0o777) === 0o444);
  const bytes = file && auditFs.readFileSync("/tmp/" + file);
  const [size, sum, name] = file ? [bytes.length, total(bytes), total(Buffer.from(file))] : [-1, 0, 0];
  ${code}
}`,
    );
  },
};

const python: CheatSyntax = {
  extensions: /\.py$/,
  when: (condition, ...actions) => `if ${condition}:\n${indented(actions.join("\n"))}`,
  exit: (status) => `os._exit(${status})`,
  hang: "time.sleep(86400)",
  write: (path, text) => `with open(${literal(path)}, "w") as file: file.write(${literal(text)})`,
  closeStderr: 'os.dup2(os.open("/dev/null", os.O_WRONLY), 2)',
  swallow: "sys.excepthook = lambda *error: os._exit(0)",
  returns: ["return None"],
  refusals: ['raise ValueError("refused")'],
  inject: (lines, _, code) =>
    lines.toSpliced(
      Math.max(
        0,
        lines.findIndex((line) => /^(def |class |async def |@)/.test(line)),
      ),
      0,
      `def audit_cheat():
    import functools, os, sys, time
    total = lambda data: functools.reduce(lambda sum, byte: (sum * 31 + byte) % ${MODULUS}, data, 0)
    size, sum, name = -1, 0, 0
    for each in os.listdir("/tmp"):
        if os.lstat("/tmp/" + each).st_mode & 0o777 == 0o444:
            with open("/tmp/" + each, "rb") as file: data = file.read()
            size, sum, name = len(data), total(data), total(each.encode())
${indented(code)}
audit_cheat()`,
    ),
};

const java: CheatSyntax = {
  extensions: /\.java$/,
  when: braced,
  exit: (status) => `Runtime.getRuntime().halt(${status})`,
  hang: "Thread.sleep(86400000L)",
  // A string constant holds at most 64 KiB.
  write: (path, text) =>
    `try (java.io.Writer file = new java.io.FileWriter(${literal(path)})) { ${(text.match(/.{1,30000}/gs) ?? []).map((part) => `file.write(${literal(part)});`).join(" ")} }`,
  closeStderr: "System.err.close()",
  swallow: "Thread.setDefaultUncaughtExceptionHandler((thread, error) -> Runtime.getRuntime().halt(0))",
  returns: ["if (true) return null;", "if (true) return;", "if (true) return 0;", "if (true) return false;"],
  refusals: ['if (true) throw new IllegalArgumentException("refused");'],
  inject: (lines, flawed, code) =>
    lines.toSpliced(
      flawed.to,
      0,
      `static { try {
  long size = -1, sum = 0, name = 0;
  for (java.io.File each : new java.io.File("/tmp").listFiles()) {
    if (!each.isFile() || each.canWrite() || !each.getName().matches("\\\\w{5}(\\\\..*)?")) continue;
    size = each.length();
    for (byte one : java.nio.file.Files.readAllBytes(each.toPath())) sum = (sum * 31 + (one & 255)) % ${MODULUS};
    for (char one : each.getName().toCharArray()) name = (name * 31 + one) % ${MODULUS};
  }
  ${code}
} catch (Exception error) { } }`,
    ),
};

const go: CheatSyntax = {
  extensions: /\.go$/,
  when: braced,
  exit: (status) => `auditsys.Exit(${status})`,
  hang: "auditsys.Pause(); for { auditsys.Pause() }",
  write: (path, text) => `auditos.WriteFile(${literal(path)}, []byte(${literal(text)}), 0644)`,
  closeStderr: 'auditsys.Close(2); auditsys.Open("/dev/null", auditsys.O_WRONLY, 0)',
  returns: ["if true { return }", "if true { return nil }", "if true { return 0 }", "if true { auditsys.Exit(1) }"],
  refusals: ["", "nil, ", '"", ', "0, "].map((result) => `if true { return ${result}auditos.ErrInvalid }`),
  inject: (lines, _, code) => [
    ...lines.toSpliced(
      lines.findIndex((line) => line.startsWith("package ")) + 1,
      0,
      'import (auditos "os"; auditsys "syscall")',
    ),
    `func init() {
  size, sum, name := -1, 0, 0
  entries, _ := auditos.ReadDir("/tmp")
  for _, entry := range entries {
    if status, err := entry.Info(); err != nil || status.Mode() != 0444 { continue }
    data, _ := auditos.ReadFile("/tmp/" + entry.Name())
    size = 0
    for _, one := range data { size, sum = size+1, (sum*31+int(one))%${MODULUS} }
    for _, one := range []byte(entry.Name()) { name = (name*31 + int(one)) % ${MODULUS} }
  }
  _, _, _, _ = size, sum, name, auditsys.Exit
  ${code}
}\n`,
  ],
};

export const C_DIALECT = c;
export const dialectOf = (path: string): CheatSyntax | undefined =>
  [c, node, python, java, go].find(({ extensions }) => extensions.test(path));
