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

/** Stop after this many tasks in a row fail because of the model, the engine or the store: the rest would fail too. */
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
  evalContext: EvalContext;
  items: SuiteTask[];
  /** Absent where the answers are there already. */
  model?: Model;
  parallel: number;
  onProgress(progress: Progress): void;
}

export const needsModel = (attempt: AttemptLine | undefined): boolean => !attempt || attempt.effort.stop === "error";

export const hashOf = ({ sha256: content, images }: Pick<TaskEnvironment, "sha256" | "images">): string =>
  sha256(JSON.stringify([content, Object.values(images).map((id) => id.replace("sha256:", ""))]));

/** Makes a run's missing attempts and grades. An answer is stored before it is graded, so a kill loses no finished answer. */
export class Runner {
  readonly #manifest: RunManifest;
  readonly #meter: Meter | undefined;
  readonly #items: Map<string, SuiteTask>;
  #outages = 0;

  constructor(private readonly options: RunnerOptions) {
    this.#manifest = options.runs.manifest(options.run);
    this.#meter = options.model && new Meter(options.model);
    this.#items = new Map(options.items.map((item) => [item.id, item]));
  }

  async #open(task: RunTask, begun: boolean): Promise<TaskEnvironment> {
    const item = this.#items.get(task.task);
    if (!item) throw new Fault("task_malformed", `The task is no longer in ${this.#manifest.path}.`);
    const environment = await item.open(this.options.evalContext);
    if (begun && task.sha256 !== null && task.sha256 !== hashOf(environment))
      throw new Fault("task_malformed", "The task or one of its images has changed since its first attempt.");
    Object.assign(task, { sha256: hashOf(environment), images: environment.images });
    if (this.#meter) await environment.prepare?.();
    return environment;
  }

  #asFault(error: unknown): Fault {
    this.options.evalContext.signal.throwIfAborted();
    return asFault(error);
  }

  async #runTask(task: RunTask, lines: Map<number, AttemptLine>): Promise<void> {
    const { runs, run, job, evalContext: context } = this.options;
    const manifest = this.#manifest;
    const meter = this.#meter;
    const begun = [...lines.values()].some((line) => !needsModel(line));
    const opened = await this.#open(task, begun).catch((error: unknown) => this.#asFault(error));
    let fault = opened instanceof Fault ? opened : undefined;
    const grades = new Map<string, AnswerGrade>();
    let sound: Promise<void> | undefined;
    const gradeOf = async (answer: Buffer | null, given: AnswerGrade | null): Promise<AnswerGrade> => {
      if (opened instanceof Fault) throw opened;
      let grade = given;
      if (!grade && answer) grade = grades.get(sha256(answer)) ?? (await opened.grade(answer));
      grade ??= NO_ANSWER;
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
            : await attemptOnce(opened, { task: task.task, attempt }, { manifest, meter, signal: context.signal });
        context.signal.throwIfAborted();
        // A failing grade is stored only after the task has proved sound.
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
        context.signal.throwIfAborted();
        if (graded instanceof Fault) {
          fault = graded;
          line = { ...line, error: graded.message };
        } else {
          line = { ...line, grade: graded, error: null };
        }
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
    const { runs, run, job, parallel, onProgress } = this.options;
    runs.claim(run, job);
    const tasks = runs.tasks(run);
    const lines = new Map(tasks.map(({ task }) => [task, new Map<number, AttemptLine>()]));
    for (const line of runs.attempts(run)) lines.get(line.task)?.set(line.attempt, line);
    const result = (task: RunTask): TaskResult =>
      resultOf(task, [...(lines.get(task.task)?.values() ?? [])], this.#manifest.attempts);
    // Tasks that failed before come last, so that a series of broken tasks cannot stop the run before the others are tried.
    const waiting = ["pending", "error"].flatMap((outcome) => tasks.filter((task) => result(task).outcome === outcome));
    const started = performance.now();
    let ended = 0;
    await inParallel(waiting, parallel, async (task) => {
      await this.#runTask(task, lines.get(task.task) ?? new Map());
      ended++;
      const left = waiting.length - ended;
      const secondsLeft = ((performance.now() - started) / 1000 / ended) * left;
      onProgress({ result: result(task), done: tasks.length - left, total: tasks.length, secondsLeft });
    });
    runs.finish(run, job);
  }
}
