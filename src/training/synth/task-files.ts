import { posix } from "node:path";
import { stringify } from "yaml";
import { sha256 } from "../../base/hash.js";
import { type Entry, file, type Tree, textFiles, under } from "../../base/tree.js";
import { changesBetween, withChanges, writeDiff } from "../../patch/changes.js";
import type { TestSuite } from "../../task/schema.js";
import type { Task } from "../../task/task.js";
import { bytesOf } from "../../verifier/derive/sample.js";
import type { Corpus } from "./corpus.js";
import type { MutantFlaw } from "./examine.js";
import { afterAnswers } from "./held-out.js";
import type { Mutant } from "./mutants.js";
import { extensionOf } from "./original.js";
import { failureText, type Witness } from "./witness.js";

/** Apart from the files that the origin's held-out tests may read. */
const INPUTS = "oracle/synthetic";
const MAX_SEEDS = 20;
const MIN_INPUT_SECONDS = 3;
/** The verifier needs a regression command that passes before the fix. */
const PLACEHOLDER_REGRESSION = { run: "echo The tests fail before the fix, so they run as held-out tests." };

const projectOf = ({ lineage, id }: Task): string => lineage?.project ?? id;

export function idOf(task: Task, { hash }: Mutant): string {
  const project = projectOf(task)
    .replace(/[^\w.+-]+/g, "-")
    .replace(/^\W+/, "");
  return `${project.slice(0, 80) || "task"}-synth-${hash}`;
}

export function descriptionOf(task: Task, { by, name, symptom }: Witness): string {
  return by === "input"
    ? `In ${projectOf(task)}, the input /public/${name} leads to ${symptom}.`
    : `In ${projectOf(task)}, the tests that /public/${name} runs end in ${symptom}.`;
}

const suiteKeys = ({ run, report }: TestSuite): object => ({
  run,
  report: report.kind === "junit" ? `junit:${report.path}` : report.kind,
});

/** The origin's own reproducer shows another flaw, so it goes unless something reads it. */
function publicFiles(task: Task): Tree {
  const old = task.reproducer?.input.name.replace(/^\.?\/?public\//, "");
  const readers = [task.build, task.regression.run, task.oracle.heldOut?.run, task.reproducer?.run];
  const others = [...textFiles(task.public)].flatMap(([path, bytes]) => (path === old ? [] : [bytes]));
  const isRead = [...readers, ...others].some((text) => old && text?.includes(posix.basename(old)));
  return new Map([...task.public].filter(([path]) => isRead || path !== old));
}

/** A task's whole folder. It refers to nothing outside itself but its toolchain or image. */
export function taskFiles(task: Task, id: string, flaw: MutantFlaw, corpus: Corpus, deriveSeconds: number): Tree {
  const { changes, witness, behaviour, broken } = flaw;
  const source = withChanges(task.source, changes);
  const byInput = witness.by === "input";
  const inputs = {
    variants: witness.variants,
    harmless: behaviour?.harmless ?? [],
    owed: behaviour?.owed.map(({ data }) => data) ?? [],
    corpus: task.fuzz && byInput ? corpus.given.slice(0, MAX_SEEDS) : [],
  };
  const folderOf = (name: keyof typeof inputs): string | undefined =>
    inputs[name].length > 0 ? `${INPUTS}/${name}` : undefined;
  const nameOf = (data: string): string => sha256(bytesOf(data)).slice(0, 12) + extensionOf(task);
  // Tests that the flaw breaks are set aside by check 4, so check 6 asks for them.
  const suite = broken ? { ...broken.heldOut, files: new Map() } : task.oracle.heldOut;
  const answers = behaviour?.owed.map(({ data, stdoutSha256 }) => ({
    path: `/${INPUTS}/owed/${nameOf(data)}`,
    stdoutSha256,
  }));
  const heldOut = behaviour && answers?.length ? afterAnswers(suite, behaviour.run, answers) : suite;
  const slowest = Math.max(MIN_INPUT_SECONDS, Math.ceil(10 * witness.seconds));
  const keys = {
    format: 1,
    id,
    synthetic: true,
    description: descriptionOf(task, witness),
    project: projectOf(task),
    licence: task.lineage?.licence,
    date: task.lineage?.date ?? undefined,
    ...task.environment,
    source: "source",
    editable: task.editable,
    build: task.build,
    reproducer: {
      run: witness.run,
      input: `public/${witness.name}`,
      fails_with: failureText(witness.failsWith),
      variants: folderOf("variants"),
    },
    regression: broken && !broken.somePass ? PLACEHOLDER_REGRESSION : suiteKeys(task.regression),
    held_out: heldOut && suiteKeys(heldOut),
    behaviour: behaviour?.harmless.length ? { run: behaviour.run, inputs: folderOf("harmless") } : undefined,
    fuzz: byInput && task.fuzz ? { target: task.fuzz.target, corpus: folderOf("corpus") } : undefined,
    scanner: task.scanner,
    reference: "oracle/fix.patch",
    limits: {
      ...task.limits,
      input_seconds: Math.min(slowest, byInput ? task.limits.input_seconds : task.limits.test_seconds),
      // Mutating a script that runs the tests would find nothing.
      derive_seconds: byInput ? deriveSeconds : 0,
    },
  };
  const kept = [...under("oracle", suite?.files ?? new Map())].filter(([path]) => !path.startsWith(INPUTS));
  const made = Object.entries(inputs).flatMap(([name, list]) =>
    list.map((data): [string, Entry] => [`${INPUTS}/${name}/${nameOf(data)}`, file(bytesOf(data))]),
  );
  return new Map([
    ["task.yaml", file(stringify(keys, { lineWidth: 0 }))],
    ...under("source", source),
    ...under("public", publicFiles(task)),
    [`public/${witness.name}`, file(bytesOf(witness.data))],
    ...kept,
    ...made,
    ["oracle/fix.patch", file(writeDiff(source, changesBetween(source, task.source)))],
  ]);
}
