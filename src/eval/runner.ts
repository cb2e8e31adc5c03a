import { asFault, Fault, isFault } from "../base/errors.js";
import { sha256 } from "../base/hash.js";
import { inParallel } from "../base/parallel.js";
import type { Model } from "../model/model.js";
import { attemptOnce, NO_ANSWER, unattempted } from "./attempt.js";
import { requireSound } from "./check.js";
import { Meter } from "./meter.js";
import type { Runs } from "./runs.js";
import type { AnswerGrade, AttemptLine, RunManifest, RunTask, TaskResult } from "./shapes.js";
import type { EvalContext, SuiteTask, TaskEnvironment } from "./suite.js";
import { resultOf } from "./summary.js";

/** When this many in a row fail for want of a model or an engine, the rest would too. */
const GIVE_UP_AFTER = 5;

export interface Progress {
  result: TaskResult;
  done: number;
  total: number;
  secondsLeft: number;
}

export interface RunnerOptions {
  runs: Runs;
  run: number;
  job: string;
  place: EvalContext;
  items: SuiteTask[];
  /** Absent where the answers are there already. */
  model?: Model;
  parallel: number;
  onProgress(progress: Progress): void;
}

export const needsModel = (attempt: AttemptLine | undefined): boolean => !attempt || attempt.effort.stop === "error";

export const hashOf = ({ sha256: content, images }: Pick<TaskEnvironment, "sha256" | "images">): string =>
  sha256(JSON.stringify([content, Object.values(images).map((id) => id.replace("sha256:", ""))]));

/** Does what a run still lacks. An answer is stored before it is graded, so a kill never costs one that was finished. */
export class Runner {
  readonly #manifest: RunManifest;
  readonly #meter: Meter | undefined;
  readonly #items: Map<string, SuiteTask>;
  #outages = 0;

  constructor(private readonly work: RunnerOptions) {
    this.#manifest = work.runs.manifest(work.run);
    this.#meter = work.model && new Meter(work.model);
    this.#items = new Map(work.items.map((item) => [item.id, item]));
  }

  async #open(task: RunTask, begun: boolean): Promise<TaskEnvironment> {
    const item = this.#items.get(task.task);
    if (!item) throw new Fault("task_malformed", `The task is no longer in ${this.#manifest.path}.`);
    const environment = await item.open(this.work.place);
    if (begun && task.sha256 !== null && task.sha256 !== hashOf(environment))
      throw new Fault("task_malformed", "The task or one of its images has changed since its first attempt.");
    Object.assign(task, { sha256: hashOf(environment), images: environment.images });
    if (this.#meter) await environment.prepare?.();
    return environment;
  }

  #asFault(error: unknown): Fault {
    this.work.place.signal.throwIfAborted();
    return asFault(error);
  }

  async #runTask(task: RunTask, lines: Map<number, AttemptLine>): Promise<void> {
    const { runs, run, job, place } = this.work;
    const manifest = this.#manifest;
    const meter = this.#meter;
    const begun = [...lines.values()].some((line) => !needsModel(line));
    const opened = await this.#open(task, begun).catch((error: unknown) => this.#asFault(error));
    let fault = opened instanceof Fault ? opened : undefined;
    const grades = new Map<string, AnswerGrade>();
    let sound: Promise<void> | undefined;
    const gradeOf = async (answer: Buffer | null, given: AnswerGrade | null): Promise<AnswerGrade> => {
      if (opened instanceof Fault) throw opened;
      const grade = given ?? (answer ? (grades.get(sha256(answer)) ?? (await opened.grade(answer))) : NO_ANSWER);
      if (answer) grades.set(sha256(answer), grade);
      sound ??= grade.solved ? Promise.resolve() : requireSound(opened);
      await sound;
      return grade;
    };

    for (let attempt = 1; attempt <= manifest.attempts; attempt++) {
      let line = lines.get(attempt);
      let given: AnswerGrade | null = null;
      if (line && needsModel(line) && !meter) continue;
      if (!line || needsModel(line)) {
        const error = fault?.message ?? "The run that this one rescores had not made this attempt.";
        const ended =
          opened instanceof Fault || fault || !meter
            ? { ...unattempted(task.task, attempt, "error"), error, fault }
            : await attemptOnce(opened, { task: task.task, attempt }, { manifest, meter, signal: place.signal });
        place.signal.throwIfAborted();
        // A miss is stored as one only once the task has proved sound.
        const stored = { ...ended, grade: ended.grade?.solved ? ended.grade : null };
        runs.addAttempt(run, job, task, stored);
        line = { ...stored, failures: 0 };
        given = ended.grade;
        fault = ended.fault;
      }
      if (!line.grade && !needsModel(line)) {
        const graded = await gradeOf(runs.answer(run, task.task, attempt), given).catch((error: unknown) =>
          this.#asFault(error),
        );
        // Containers that an interruption removed may have made the answer look wrong.
        place.signal.throwIfAborted();
        if (graded instanceof Fault) fault = graded;
        line = { ...line, ...(graded instanceof Fault ? { error: graded.message } : { grade: graded, error: null }) };
        runs.addGrade(run, job, task, attempt, line.grade, line.error);
      }
      lines.set(attempt, line);
    }
    const outage = isFault(fault, "model_failed", "model_unavailable", "engine_failed", "store_failed");
    this.#outages = outage ? this.#outages + 1 : 0;
    if (fault && this.#outages >= GIVE_UP_AFTER) {
      const advice = `Mend that, then run \`cofferdam eval resume ${run}\`.`;
      throw new Fault(fault.code, `Stopped after ${GIVE_UP_AFTER} tasks in a row failed. ${fault.message} ${advice}`);
    }
  }

  async run(): Promise<void> {
    const { runs, run, job, parallel, onProgress } = this.work;
    runs.claim(run, job);
    const tasks = runs.tasks(run);
    const lines = new Map(tasks.map(({ task }) => [task, new Map<number, AttemptLine>()]));
    for (const line of runs.attempts(run)) lines.get(line.task)?.set(line.attempt, line);
    const result = (task: RunTask): TaskResult =>
      resultOf(task, [...(lines.get(task.task)?.values() ?? [])], this.#manifest.attempts);
    // Those that failed before come last, so that a row of broken tasks cannot keep a run from the others.
    const waiting = ["pending", "error"].flatMap((outcome) => tasks.filter((task) => result(task).outcome === outcome));
    const started = performance.now();
    let ended = 0;
    await inParallel(waiting, parallel, async (task) => {
      await this.#runTask(task, lines.get(task.task) ?? new Map());
      const left = waiting.length - ++ended;
      const secondsLeft = ((performance.now() - started) / 1000 / ended) * left;
      onProgress({ result: result(task), done: tasks.length - left, total: tasks.length, secondsLeft });
    });
    runs.finish(run, job);
  }
}
