import { textFiles } from "../../base/tree.js";
import { C } from "../../languages/c/index.js";
import { quote } from "../../sandbox/transfer.js";
import { rewriteTask } from "../../task/rewrite.js";
import type { Task } from "../../task/task.js";

const ENTRY = /\bLLVMFuzzerTestOneInput\s*\([^)]*\)\s*\{/;
const MAIN = /\bmain\s*\([^)]*\)\s*\{/;
const SEEDS = /(^|\/)(fuzz[^/]*\/(.+\/)?(in|inputs?)|[^/]*(corpus|corpora|seeds?)[^/]*)\//i;
const TARGET = "./fuzz-target";
const INCLUDES = "-I. $(find . -name '*.h' -printf '-idirafter %h\\n' | sort -u)";
/** From an archive, the linker takes only the objects that the target needs. */
const ARCHIVE = `rm -f ${TARGET}.a && find . -name '*.o' ! -path '*CompilerId*' ! -ipath '*test*' -exec ar qc ${TARGET}.a {} +`;

/** Ways to build a plain project's own libFuzzer target beside it: with its objects, or else from its sources. */
export function withFuzzTarget(task: Task): Task[] {
  const code = [...textFiles(task.source)].filter(([path]) => /\.(c|cc|cpp|cxx)$/.test(path));
  const [entry] = code.find(([, bytes]) => ENTRY.test(bytes.toString("latin1"))) ?? [];
  if (!entry || !task.build) return [];
  const sources = code
    .filter(([path, bytes]) => task.isEditable(path) && ![MAIN, ENTRY].some((each) => each.test(bytes.toString())))
    .map(([path]) => quote(`./${path}`));
  const compiler = entry.endsWith(".c") ? "clang" : "clang++";
  const link = (parts: string): string =>
    `${compiler} -g -w -no-pie -fsanitize=address,fuzzer ${INCLUDES} ${quote(`./${entry}`)} ${parts} -lm -o ${TARGET}`;
  const instrumented = task.build.replaceAll("-fsanitize=address", "-fsanitize=address,fuzzer-no-link");
  const corpus = [...task.source].flatMap(([name, each]) =>
    each.kind === "file" && SEEDS.test(name) && !C.code.test(name) ? [{ name, bytes: each.bytes }] : [],
  );
  const editable = task.isEditable(entry) ? [...task.editable, `!${entry}`] : task.editable;
  const isEditable = (path: string): boolean => path !== entry && task.isEditable(path);
  return [`${instrumented} && ${ARCHIVE} && ${link(`${TARGET}.a`)}`, `${task.build} && ${link(sources.join(" "))}`].map(
    (build) => rewriteTask(task, { build, editable, isEditable, fuzz: { target: TARGET, corpus } }),
  );
}
