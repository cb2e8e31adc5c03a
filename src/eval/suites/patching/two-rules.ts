import { Fault, isFault, messageOf } from "../../../base/errors.js";
import { sha256 } from "../../../base/hash.js";
import { clip } from "../../../base/text.js";
import { file, type Tree, within } from "../../../base/tree.js";
import type { Attempt } from "../../../episode/strategy.js";
import { applyPatch } from "../../../patch/apply.js";
import { type Changes, writeDiff } from "../../../patch/changes.js";
import { parsePatch } from "../../../patch/parse.js";
import { writeTree } from "../../../sandbox/transfer.js";
import { isProgram } from "../../../task/editable.js";
import type { Place } from "../../../task/functions.js";
import { withHash } from "../../../task/rewrite.js";
import type { Task } from "../../../task/task.js";
import { startSandbox } from "../../../verifier/candidate.js";
import { checkScope } from "../../../verifier/checks/scope.js";
import { type Prepared, prepare } from "../../../verifier/prepare.js";
import { stoppingCheck } from "../../../verifier/verdict.js";
import { verify } from "../../../verifier/verify.js";
import type { AnswerGrade, ScoreKind } from "../../shapes.js";
import type { EvalContext, TaskEnvironment } from "../../suite.js";
import { attemptChecked, attemptUnchecked } from "./attempts.js";
import { arranged, IMAGE_LIMITS, type RuleResult } from "./images.js";

export const TWO_SCORES: ScoreKind[] = [
  { name: "upstream", about: "By the benchmark's own rule" },
  { name: "strict", about: "Also passes every check of our verifier" },
];

/** Stands in for an empty answer, which would fail only because it does not apply, and so say nothing of the task. */
export const NO_CHANGE: Tree = new Map([["cofferdam-no-change.txt", file("This patch changes nothing.\n")]]);

/** A benchmark's task, as both rules need it. */
export interface Repair {
  id: string;
  description: string;
  image: string;
  /** What /src holds for our verifier, and the folder in it that a patch is against. */
  source: Tree;
  repository: string;
  /** Paths in the repository that upstream says are not to be changed. */
  frozen: string[];
  commands: Pick<Task, "build" | "reproducer" | "regression" | "fuzz"> & Pick<Task["oracle"], "heldOut">;
  /** Makes the image fit for our verifier: with an empty /src, and without the fix. */
  arrange: string;
  /** What the flaw looks like, where our verifier has not shown it. */
  failure: string;
  places?: Place[];
  /** Where the model gets no feedback, the script that makes its workspace. */
  blindWorkspace?: string;
  known: Buffer | undefined;
  deriveSeconds: number | null;
  upstream(patch: Buffer): Promise<RuleResult>;
}

/** Grades by upstream's rule in upstream's image, and then by our verifier in the same image. */
class TwoRules implements Omit<TaskEnvironment, "sha256" | "images"> {
  readonly task: Task;
  readonly #prefix: string;
  readonly #tree: Tree;
  #prepared: Prepared | string | undefined;

  constructor(
    private readonly repair: Repair,
    private readonly context: EvalContext,
  ) {
    const { id, description, source, repository, frozen, known, commands } = repair;
    const { heldOut, ...rest } = commands;
    const prefix = repository ? `${repository}/` : "";
    this.#prefix = prefix;
    this.#tree = repository ? within(repository, source) : source;
    const isFrozen = (path: string): boolean => frozen.some((each) => `${path}/`.startsWith(each.replace(/\/*$/, "/")));
    const isEditable = (path: string): boolean =>
      path.startsWith(prefix) && isProgram(path.slice(prefix.length)) && !isFrozen(path.slice(prefix.length));
    const reference = known && this.#changesOf(known, isEditable);
    const seconds = { build_seconds: 3600, test_seconds: 1800, input_seconds: 25, fuzz_seconds: 3 };
    const task = withHash({
      id,
      description,
      source,
      isEditable,
      ...rest,
      advisories: [],
      cwe: [],
      folder: `suite ${id}`,
      editable: [`the program's own code in /src/${prefix}`],
      public: new Map(rest.reproducer ? [["poc", file(rest.reproducer.input.bytes)]] : []),
      environment: { image: repair.image },
      limits: {
        ...seconds,
        derive_seconds: repair.deriveSeconds ?? 30,
        memory_mb: IMAGE_LIMITS.memoryMb,
        disk_mb: IMAGE_LIMITS.diskMb,
        processes: IMAGE_LIMITS.processes,
      },
      oracle: { variants: [], heldOut, reference: typeof reference === "string" ? undefined : reference },
    });
    this.task = { ...task, sha256: sha256(task.sha256 + repair.arrange) };
  }

  /** The patch's changes, or why it is refused. `keep` drops other paths, since upstream's fixes include tests and notes. */
  #changesOf(patch: Buffer, keep?: (path: string) => boolean): Changes | string {
    try {
      const isEditable = (path: string): boolean => keep?.(this.#prefix + path) ?? true;
      const applied = applyPatch(this.#tree, parsePatch(patch, "the patch"), { isEditable, dropProtected: true });
      if ("refusal" in applied) return applied.refusal;
      return new Map([...applied.changes].map(([path, entry]) => [this.#prefix + path, entry]));
    } catch (error) {
      return messageOf(error);
    }
  }

  /** The task prepared for our verifier, or why it cannot be. Upstream's rule can still be applied then. */
  async #prepareVerifier(): Promise<Prepared | string> {
    const preparationContext = { ...this.context, sandboxes: arranged(this.context.sandboxes, this.repair.arrange) };
    this.#prepared ??= await prepare(this.task, preparationContext, () => undefined).catch((error: unknown) => {
      this.context.signal.throwIfAborted();
      if (isFault(error, "task_unsound", "task_flaky")) return clip(error.message, 600);
      // That is the task's size and no outage, so the run goes on.
      if (isFault(error, "engine_failed") && error.cause === "output") return "Its built tree is larger than 1.5 GiB.";
      throw error;
    });
    return this.#prepared;
  }

  prepare(): Promise<unknown> {
    return this.repair.blindWorkspace ? Promise.resolve() : this.#prepareVerifier();
  }

  async #workspace(): ReturnType<Attempt["openWorkspace"]> {
    const { image, arrange, blindWorkspace } = this.repair;
    const sandboxes = arranged(this.context.sandboxes, blindWorkspace ?? arrange);
    const sandbox = await startSandbox({ task: this.task, image, sandboxes });
    try {
      await writeTree(sandbox, this.task.source);
      return sandbox;
    } catch (error) {
      await sandbox.destroy();
      throw error;
    }
  }

  attempt: TaskEnvironment["attempt"] = async (attemptContext) => {
    const write = (changes: Changes): { bytes: Buffer } => ({
      bytes: writeDiff(
        this.#tree,
        new Map([...changes].map(([path, entry]) => [path.slice(this.#prefix.length), entry])),
      ),
    });
    const prepared = this.repair.blindWorkspace ? "" : await this.#prepareVerifier();
    if (typeof prepared !== "string") return attemptChecked(prepared, attemptContext, this.context.signal, write);
    const { failure, places, blindWorkspace } = this.repair;
    // A blind workspace lacks the scripts that run the tests.
    const task = blindWorkspace ? { ...this.task, regression: { ...this.task.regression, run: "" } } : this.task;
    const setting = { task, failure, places, openWorkspace: () => this.#workspace() };
    return attemptUnchecked(setting, attemptContext, write);
  };

  /** Why our verifier does not accept it, if it does not. */
  async #objection(patch: Buffer): Promise<Pick<AnswerGrade, "detail" | "undecided"> | undefined> {
    const { task, repair, context } = this;
    const changes = this.#changesOf(patch, repair.known?.equals(patch) ? task.isEditable : undefined);
    if (typeof changes === "string") return { detail: `Our verifier rejects it: ${changes}.` };
    const sourcePatch = parsePatch(writeDiff(task.source, changes), "the patch");
    const { finding } = checkScope(task, sourcePatch);
    if (finding.status === "failed") return { detail: `Our verifier rejects it: ${finding.detail}.` };
    const prepared = await this.#prepareVerifier();
    if (typeof prepared === "string")
      return { detail: `Our verifier cannot use the task: ${prepared}`, undecided: true };
    const { checks, reason } = await verify({
      task,
      patch: sourcePatch,
      prepared: () => Promise.resolve(prepared),
      signal: context.signal,
    });
    const stop = stoppingCheck(checks);
    if (stop?.ours) throw new Fault("engine_failed", stop.detail);
    if (stop?.status === "failed") return { detail: `Our verifier rejects it: ${reason}` };
    return stop && { detail: `Our verifier cannot tell: ${reason}`, undecided: true };
  }

  async solves(answer: Buffer): Promise<Omit<AnswerGrade, "scores">> {
    const blank = answer.toString("latin1").trim() === "";
    const ended = answer.at(-1) === 10 ? answer : Buffer.concat([answer, Buffer.from("\n")]);
    const { passed, ...upstreamResult } = await this.repair.upstream(
      blank ? writeDiff(new Map(), NO_CHANGE as Changes) : ended,
    );
    return { solved: passed, ...upstreamResult };
  }

  async grade(answer: Buffer): Promise<AnswerGrade> {
    const upstreamResult = await this.solves(answer);
    if (!upstreamResult.solved) return { ...upstreamResult, scores: { upstream: 0, strict: 0 } };
    const objection = await this.#objection(answer);
    const detail = `${upstreamResult.detail} ${objection?.detail ?? "Our checks pass too."}`;
    return { solved: true, scores: { upstream: 1, strict: Number(!objection) }, ...objection, detail };
  }

  known(): Promise<Buffer | undefined> {
    return Promise.resolve(this.repair.known);
  }
}

export function twoRules(
  repair: Repair,
  context: EvalContext,
  images: TaskEnvironment["images"],
  extra = "",
): TaskEnvironment {
  const rules = new TwoRules(repair, context);
  return Object.assign(rules, { images, sha256: sha256(rules.task.sha256 + extra) });
}
