import { packTree, unpackTree } from "../base/archive.js";
import { sha256 } from "../base/hash.js";
import { clip } from "../base/text.js";
import { file } from "../base/tree.js";
import { describeEnd, type Outcome, outputOf } from "../sandbox/sandbox.js";
import type { Fuzz, Task } from "../task/task.js";
import type { Candidate } from "./candidate.js";
import { type Crash, inSameFunction, sameSignature, sanitizerCrashIn } from "./crashes.js";
import type { Derived } from "./derive/derived.js";
import { interleave } from "./derive/random.js";
import { bytesOf, dataOf } from "./derive/sample.js";
import { WITHOUT_SYMBOLS } from "./faults.js";

const RUNS_A_SECOND = 100_000;
const MAX_FINDS = 200;
const MAX_FIND_BYTES = 2 ** 16;

/** What libFuzzer's runs on the unpatched build left. */
export interface Fuzzed {
  /** The reproducer's crash under the target. */
  crash?: Crash;
  /** Inputs that reach new code. */
  corpus: string[];
  /** Whether the fuzzer finds the flaw in the reference fix too. */
  beatsReference: boolean;
}

export interface Round {
  outcome: Outcome;
  /** False when the target stopped at a fault, or did not run. */
  finished: boolean;
  faults: string[];
  corpus: string[];
}

const options = ({ limits }: Task): string =>
  `-timeout=${Math.ceil(limits.input_seconds)} -rss_limit_mb=${limits.memory_mb >> 1} -artifact_prefix=/tmp/fuzz/faults/`;

/** One seeded run of the target. With `keepGoing`, it starts again with the next seed after each fault. */
export async function fuzz(
  candidate: Candidate,
  task: Task,
  seeds: string[],
  run: { seed: number; seconds: number; keepGoing?: boolean; mutations?: number },
): Promise<Round> {
  const seconds = Math.ceil(run.seconds);
  const budget = `-runs=${seeds.length + (run.mutations ?? seconds * RUNS_A_SECOND)} -max_total_time=${seconds}`;
  const once = `${task.fuzz?.target} -seed=$seed ${budget} ${options(task)} /tmp/fuzz/corpus /tmp/fuzz/seeds >/dev/null`;
  const again = `${WITHOUT_SYMBOLS}end=$(($(date +%s) + ${seconds})); until ${once} || [ $(date +%s) -ge $end ] || [ $seed -ge ${MAX_FINDS} ]; do seed=$((seed + 1)); done`;
  const script = [
    "mkdir -p /tmp/fuzz/faults /tmp/fuzz/corpus /tmp/fuzz/seeds && tar -x -f - -C /tmp/fuzz/seeds || exit 127",
    `seed=${run.seed}`,
    `{ ${run.keepGoing ? again : once}; } 2>&1 | tail -c 200000 >&2`,
    `cd /tmp/fuzz && { find faults -type f ! -name 'slow-*'; find corpus -type f -size -${MAX_FIND_BYTES}c | sort | head -n ${MAX_FINDS}; } | tar -c -f - -T -`,
  ].join("\n");
  const input = { bytes: await packTree(new Map(seeds.map((data) => [sha256(bytesOf(data)), file(bytesOf(data))]))) };
  const outcome = await candidate.probe({ script, input, seconds: 30 + 3 * seconds + 2 * task.limits.input_seconds });
  const left = await unpackTree(outcome.stdout).catch(() => new Map());
  const within = (folder: string): string[] =>
    [...left].flatMap(([path, entry]) =>
      path.startsWith(folder) && entry.kind === "file" ? [dataOf(entry.bytes)] : [],
    );
  const finished = /^Done \d+ runs/m.test(outcome.stderr.toString());
  return {
    outcome: { ...outcome, stdout: Buffer.alloc(0) },
    finished,
    faults: within("faults/"),
    corpus: within("corpus/"),
  };
}

/** The target's fault on one input, if it has one. */
export async function faultOf(
  candidate: Candidate,
  task: Task,
  data: string,
): Promise<{ outcome: Outcome; crash?: Crash }> {
  const run = `${task.fuzz?.target} ${options(task).replace("/fuzz/faults", "")} {input}`;
  const outcome = await candidate.feed(run, { name: "", bytes: bytesOf(data) }, false, {
    seconds: 2 * task.limits.input_seconds + 5,
  });
  const crash = sanitizerCrashIn(outputOf(outcome));
  const unexplained =
    outcome.exitCode === 0 ? undefined : { kind: `a run that ${describeEnd(outcome)}`, frames: [], direct: false };
  return { outcome, crash: crash ?? unexplained };
}

const givenCorpus = ({ corpus }: Fuzz): string[] => corpus.map(({ bytes }) => dataOf(bytes));

/** Fuzzes the unpatched build, for the derived oracle and for check 8's corpus. */
export async function fuzzUnpatched(
  task: Task,
  target: Fuzz,
  unpatched: Candidate,
  warnings: string[],
): Promise<{ fuzzed: Fuzzed; finds: string[] } | undefined> {
  const own = task.reproducer && dataOf(task.reproducer.input.bytes);
  const crash = own === undefined ? undefined : (await faultOf(unpatched, task, own)).crash;
  // A seed that crashes would end every run at once, so the run starts from the reproducer's parts.
  const parts = own
    ? [1, 2, 3].flatMap((quarters) => [
        own.slice(0, (own.length * quarters) >> 2),
        own.slice((own.length * quarters) >> 2),
      ])
    : [];
  const seeds: string[] = [];
  for (const data of [...givenCorpus(target).slice(0, 50), ...parts])
    if (!(await faultOf(unpatched, task, data)).crash) seeds.push(data);
  const round = await fuzz(unpatched, task, seeds, { seed: 1, seconds: task.limits.fuzz_seconds, keepGoing: true });
  if (!round.finished && round.faults.length === 0) {
    warnings.push(
      `The fuzz target is set aside: it does not run on the unpatched build. ${clip(outputOf(round.outcome).trim(), 300)}`.trim(),
    );
    return undefined;
  }
  return {
    fuzzed: { crash, corpus: round.corpus, beatsReference: false },
    finds: interleave([round.faults, round.corpus]),
  };
}

/** What check 8 starts from. Derived variants are among them, so it searches hardest around the flaw. */
export function seedsFor(
  { fuzz: target }: Task,
  { fuzzed, derived }: { fuzzed?: Fuzzed; derived?: Derived },
): string[] {
  const found = [...(derived?.variants.filter(({ nearby }) => !nearby) ?? []), ...(derived?.neighbours ?? [])];
  return [
    ...new Set([...(target ? givenCorpus(target) : []), ...(fuzzed?.corpus ?? []), ...found.map(({ data }) => data)]),
  ];
}

export async function fuzzerBeats(
  task: Task,
  unpatched: Candidate,
  fixed: Candidate,
  known: { fuzzed: Fuzzed; derived?: Derived },
): Promise<boolean> {
  const flaw = known.fuzzed.crash;
  if (!flaw) return false;
  const { faults } = await fuzz(fixed, task, seedsFor(task, known), {
    seed: 1,
    seconds: task.limits.fuzz_seconds,
    keepGoing: true,
  });
  for (const data of faults.slice(0, 10)) {
    const { crash } = await faultOf(fixed, task, data);
    const before = (await faultOf(unpatched, task, data)).crash;
    if (crash && before && inSameFunction(crash, flaw) && sameSignature(before, flaw)) return true;
  }
  return false;
}
