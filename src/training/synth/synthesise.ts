import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Fault, isFault } from "../../base/errors.js";
import { productVersion } from "../../base/files.js";
import { sha256 } from "../../base/hash.js";
import { withLock } from "../../base/lock.js";
import { count, oneLine } from "../../base/text.js";
import { hashTree } from "../../base/tree.js";
import { withChanges } from "../../patch/changes.js";
import { readTaskFile } from "../../task/task-file.js";
import { dataOf } from "../../verifier/derive/sample.js";
import { type AdmitOptions, admit } from "../admit.js";
import { Dropped, type Reason } from "../dropped.js";
import { copyOfGuard } from "./copies.js";
import { gatherCorpus } from "./corpus.js";
import { examine } from "./examine.js";
import { Journal } from "./journal.js";
import { changesOf, type Mutant, mutantsOf } from "./mutants.js";
import type { SynthesisSource } from "./origin.js";
import { buildOriginal } from "./original.js";
import { descriptionOf, idOf, taskFiles } from "./task-files.js";
import type { Witness } from "./witness.js";

export interface Synthesis extends AdmitOptions {
  origin: SynthesisSource;
  /** The folder for the tasks, which exists. */
  out: string;
  /** The folder for journals. */
  journals: string;
  count: number;
  seed: number;
  fuzzSeconds: number;
  deriveSeconds: number;
  /** Whether to leave out the tasks that only the tests show, which have no variants. */
  inputsOnly?: boolean;
  /** No mutant is started after this long. */
  minutes?: number;
  say(step: string): void;
  onMutant(mutant: Mutant, result: string | Dropped): void;
}

export interface Synthesised {
  /** This origin's tasks in `out`, from this run and earlier ones. */
  tasks: string[];
  made: number;
  mutants: number;
  untried: number;
  dropped: Partial<Record<Reason, number>>;
}

/** One mutant that a busy machine cannot judge must not end a long run. This many with no task made between them do end it. */
const MAX_UNDECIDED = 3;

/** If inputs were not tried, or were dropped for one of these reasons, the tests may still show the flaw. */
const RETRY_WITH_TESTS: (Reason | undefined)[] = [undefined, "not_reached", "no_failure", "original_fails"];

/** Two mutants of one function that one input breaks in one way are one task. */
const duplicateKey = ({ path, within, at }: Mutant, description: string, data: string): string =>
  sha256(JSON.stringify([path, within ?? at, description, data]));

function duplicateKeyIn(folder: string, mutant: Mutant): string {
  const { description, reproducer } = readTaskFile(folder).values;
  return duplicateKey(mutant, description, reproducer ? dataOf(readFileSync(join(folder, reproducer.input))) : "");
}

/** Inputs before tests, since they give variants; and every guard once before any is weakened in a second way. */
function* attempts(
  mutants: Mutant[],
  ways: Witness["by"][],
  kept: Map<Mutant, string>,
): Iterable<[Mutant, Witness["by"]]> {
  const isTaken = ({ path, at }: Mutant): boolean =>
    [...kept.keys()].some((each) => each.path === path && each.at === at);
  for (const by of ways) {
    const later: Mutant[] = [];
    for (const mutant of mutants) {
      if (isTaken(mutant)) later.push(mutant);
      else yield [mutant, by];
    }
    for (const mutant of later) if (!kept.has(mutant)) yield [mutant, by];
  }
}

const folderOf = ({ out, origin }: Synthesis, mutant: Mutant): string => join(out, idOf(origin.task, mutant));

async function search(job: Synthesis, mutants: Mutant[], kept: Map<Mutant, string>, journal: Journal): Promise<void> {
  const deadline = performance.now() + (job.minutes ?? Number.POSITIVE_INFINITY) * 60_000;
  job.say("building the original, and running its tests");
  const original = await buildOriginal(job.origin, job.preparationContext.sandboxes, job.say);
  const { task, harnesses } = original;
  if (job.inputsOnly && harnesses.length === 0)
    throw new Fault(
      "usage",
      "--inputs-only needs a command that takes an input: give a task with `reproducer`, `behaviour` or `fuzz`.",
    );
  if (harnesses.length > 0) job.say("gathering inputs");
  const corpus = await journal.corpus(() => gatherCorpus(original, job));
  job.say(`trying up to ${count(mutants.length, "mutant")}`);

  const makeTask = async (mutant: Mutant, by: Witness["by"]): Promise<void> => {
    if (!task.isEditable(mutant.path)) throw new Dropped("not_reached");
    if (by === "input" && corpus.unreached.includes(mutant.within ?? "")) throw new Dropped("not_reached");
    const changes = changesOf(task, mutant);
    const flaw = await examine(original, corpus, changes, by);
    const key = duplicateKey(mutant, descriptionOf(task, flaw.witness), flaw.witness.data);
    if ([...kept.values()].includes(key)) throw new Dropped("duplicate");
    if (hashTree(withChanges(task.source, changes)) === job.origin.flawed)
      throw new Dropped("duplicate", "it is the flaw of the task that it was made from");
    const copy = copyOfGuard(task, mutant);
    if (copy) throw new Dropped("answer_in_source", copy);
    await admit(taskFiles(task, idOf(task, mutant), flaw, corpus, job.deriveSeconds), folderOf(job, mutant), job);
    kept.set(mutant, key);
  };

  const ways: Witness["by"][] = harnesses.length > 0 ? ["input"] : [];
  let undecided = 0;
  for (const [mutant, by] of attempts(mutants, job.inputsOnly ? ways : [...ways, "tests"], kept)) {
    if (kept.size >= job.count || performance.now() > deadline) return;
    const drops = journal.dropsOf(mutant.hash);
    if (drops[by] || !RETRY_WITH_TESTS.includes(drops.input)) continue;
    try {
      await makeTask(mutant, by);
      undecided = 0;
      job.onMutant(mutant, folderOf(job, mutant));
    } catch (error) {
      job.signal.throwIfAborted();
      if (error instanceof Dropped) {
        await journal.drop(mutant.hash, by, error.reason);
        job.onMutant(mutant, error);
      } else if (isFault(error, "engine_failed") && ++undecided < MAX_UNDECIDED) {
        job.say(`${mutant.path}:${mutant.line} is left for the next run: ${oneLine(error.message)}`);
      } else throw error;
    }
  }
}

/** Makes tasks until `out` holds `count` of this origin's, or no mutant is left. */
export async function synthesise(job: Synthesis): Promise<Synthesised> {
  const { origin, out, journals, seed, fuzzSeconds, deriveSeconds } = job;
  const mutants = mutantsOf(origin.task, seed);
  const lockName = sha256(JSON.stringify([out, hashTree(origin.task.source)]));
  const key = sha256(JSON.stringify([productVersion(), out, origin.task.sha256, seed, fuzzSeconds, deriveSeconds]));
  const work = async (): Promise<Synthesised> => {
    const journal = new Journal(join(journals, key));
    const existing = mutants.filter((mutant) => existsSync(folderOf(job, mutant)));
    const kept = new Map(existing.map((mutant) => [mutant, duplicateKeyIn(folderOf(job, mutant), mutant)]));
    if (kept.size < Math.min(job.count, mutants.length)) await search(job, mutants, kept, journal);

    const dropped: Synthesised["dropped"] = {};
    let untried = 0;
    for (const mutant of mutants.filter((each) => !kept.has(each))) {
      const { input, tests } = journal.dropsOf(mutant.hash);
      const reason = tests === "no_failure" && input === "original_fails" ? input : (tests ?? input);
      if (reason) dropped[reason] = (dropped[reason] ?? 0) + 1;
      else untried++;
    }
    const tasks = [...kept.keys()].map((mutant) => folderOf(job, mutant)).sort();
    return { tasks, made: kept.size - existing.length, mutants: mutants.length, untried, dropped };
  };
  return withLock(join(journals, `${lockName}.lock`), work, job.signal);
}
