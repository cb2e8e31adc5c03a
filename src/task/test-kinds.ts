import type { LanguageName } from "../languages/language.js";
import type { Task } from "./task.js";

/** How a one-file test of a flaw is written and run in a language. The file is in /tmp/flaw, and commands run in the project's folder. */
export interface TestKind {
  name: string;
  language: string;
  advice: string;
  compile?: string;
  run: string;
  /** What tells a failed assertion from a test that is itself broken. */
  assertion: RegExp;
}

/** The project's objects go into an archive, so that the linker takes only those that the test needs. */
const COMPILE_C = `rm -f /tmp/flaw/all.a && find /src -name '*.o' ! -path '*CompilerId*' -exec ar q /tmp/flaw/all.a {} + 2>/dev/null &&
  clang -g -w -fsanitize=address -no-pie -I/src $(find /src -name '*.h' -printf '-idirafter %h\\n' | sort -u) /tmp/flaw/flaw.c \\
  $(find /tmp/flaw /src -name '*.a') -lm -o /tmp/flaw/flaw`;

const KINDS: Partial<Record<LanguageName, (classpath: string) => TestKind>> = {
  node: () => ({
    name: "flaw.cjs",
    language: "JavaScript",
    advice:
      'It is a CommonJS script that runs in the project\'s root, loads code as in require("./index.js"), and checks with node:assert.',
    run: "node - </tmp/flaw/flaw.cjs",
    assertion: /^AssertionError\b/m,
  }),
  python: () => ({
    name: "flaw.py",
    language: "Python",
    advice: "It is a plain script that imports the project's modules and checks with assert.",
    run: "python3 -B /tmp/flaw/flaw.py",
    assertion: /^AssertionError\b/m,
  }),
  c: () => ({
    name: "flaw.c",
    language: "C",
    advice:
      "It is a program with a main that includes the project's headers, is linked with its objects under AddressSanitizer, and checks with assert.",
    compile: COMPILE_C,
    run: "ASAN_OPTIONS=$ASAN_OPTIONS:detect_leaks=0 /tmp/flaw/flaw",
    assertion: /Assertion .* failed|ERROR: AddressSanitizer/,
  }),
  go: () => ({
    name: "flaw.go",
    language: "Go",
    advice: "It is a main package that imports the project's packages, and panics when the result is wrong.",
    compile: "go build -o /tmp/flaw/flaw /tmp/flaw/flaw.go",
    run: "/tmp/flaw/flaw",
    assertion: /^(panic|fatal error): /m,
  }),
  java: (classpath) => ({
    name: "Flaw.java",
    language: "Java",
    advice: "It is a class Flaw with a main method that uses the project's classes and checks with assert.",
    compile: `{ ${classpath}; } >/tmp/flaw/classpath && javac -proc:none -cp "$(cat /tmp/flaw/classpath)" -d /tmp/flaw /tmp/flaw/Flaw.java`,
    run: 'java -ea -cp "/tmp/flaw:$(cat /tmp/flaw/classpath)" Flaw',
    assertion: /java\.lang\.AssertionError/,
  }),
};

/** Undefined for a language in which no such test is run. */
export function testKindOf({ project }: Task): TestKind | undefined {
  const kind = project && KINDS[project.language]?.(project.classpath ?? "find . -name '*.jar' -printf '%p:'");
  const inProject = (command: string): string => `(${project?.enter} && ${command})`;
  return kind && { ...kind, compile: kind.compile && inProject(kind.compile), run: inProject(kind.run) };
}
