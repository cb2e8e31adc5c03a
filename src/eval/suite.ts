import { Fault } from "../base/errors.js";
import { AttemptStopped, type Conversation } from "../episode/conversation.js";
import type { Budget, Emit, StrategyName } from "../episode/events.js";
import type { Sandboxes } from "../sandbox/sandbox.js";
import type { Releases } from "../task/releases.js";
import type { PreparationContext } from "../verifier/prepare.js";
import type { AnswerGrade, AttemptStatus, Framing, ScoreKind } from "./shapes.js";

const REPLY_TOKENS = 32_768;

/** What a task's environment works with. */
export interface EvalContext extends PreparationContext {
  releases: Releases;
  signal: AbortSignal;
}

export interface Answer {
  bytes: Buffer;
  standing: AttemptStatus;
  /** Set when the attempt has already graded the answer, so that it is not graded twice. */
  grade?: AnswerGrade;
}

/** What a trainer is told of an answer. */
export interface Reward {
  /** Null where the verifier could not decide. */
  reward: 1 | 0 | null;
  detail: string;
  /** They never change the reward. */
  signals: Record<string, number>;
  sarif?: object;
}

/** Where a task comes from, as far as that can be told without opening it. */
export interface TaskOrigin {
  /** The names that its code base goes by. A question has none. */
  projects: string[];
  advisories: string[];
  date: string | null;
  /** Of a task in our own format. */
  folder?: string;
  /** Of a question. */
  truth?: string;
  licence?: string;
}

/** One attempt, as an environment sees it. */
export interface AttemptContext {
  attempt: number;
  strategy: StrategyName;
  conversation: Conversation;
  emit: Emit;
  /** The first patch is the answer, and no check is run for the model to hear about. */
  unscreened?: boolean;
  /** The last answer offered is the one graded, even if the budget then runs out. */
  offer(answer: Answer): void;
}

/** One task, ready to be attempted and graded. It holds no container between calls. */
export interface TaskEnvironment {
  /** The hash of the task's content, without its images. */
  sha256: string;
  /** Their ids, by name. */
  images: Record<string, string>;
  /** Slow work that must not count against the first attempt's time. */
  prepare?(): Promise<unknown>;
  /** Returns when the model is done, or throws `AttemptStopped`. Anything else that it throws is our failure. */
  attempt(attemptContext: AttemptContext): Promise<void>;
  /** Needs no model. An empty answer changes nothing, and is graded like any other. */
  grade(answer: Buffer): Promise<AnswerGrade>;
  /** Only whether it is solved, where that is quicker than `grade`. */
  solves?(answer: Buffer): Promise<Pick<AnswerGrade, "solved" | "detail" | "evidence">>;
  /** Where there is more to tell a trainer than `grade` gives. */
  reward?(answer: Buffer): Promise<Reward>;
  known(): Promise<Buffer | undefined>;
}

export interface SuiteTask {
  id: string;
  /** Results are also given for each kind: a project, a language, a type of question. */
  kind: string;
  /** The question's text. Set where the id is only a row number, so that a replaced question can be detected. */
  text?: string;
  /** What `eval fetch` gathers for it: image names, and paths in the suite's data set. */
  needs?: () => { images: string[]; files?: string[] };
  /** The advisories that it is about, where neither its id nor its origin names them. */
  advisories?: string[];
  /** Absent for a public benchmark's task, which is never exported for training. */
  origin?: () => TaskOrigin;
  open(context: EvalContext): Promise<TaskEnvironment>;
}

/** A benchmark in its upstream layout. */
export interface Suite {
  about: string;
  rule: string;
  scores: ScoreKind[];
  /** The first is the default. */
  variants?: string[];
  /** Absent where the answer is a patch: the strategy has its own. */
  budget?: Budget;
  /** For a single attempt. */
  temperature?: number;
  /** Reads only metadata, and needs no engine. A task that cannot be read is listed, and fails to open. */
  load(path: string, framing: Framing): SuiteTask[];
}

/** For tasks of one reply. One that the budget cut short is no answer, whatever it had mentioned by then. */
export async function wholeReply(conversation: Conversation): Promise<string> {
  const { text, finish } = await conversation.ask({ maxTokens: REPLY_TOKENS }, { repeating: false });
  if (finish === "length") throw new AttemptStopped("token_budget");
  return text;
}

export function unreadable(id: string, kind: string, cause: string): SuiteTask {
  return { id, kind, open: () => Promise.reject(new Fault("task_malformed", cause)) };
}

export async function requireImages(sandboxes: Sandboxes, names: string[]): Promise<Record<string, string>> {
  const found = await Promise.all([...new Set(names)].map(async (name) => [name, await sandboxes.imageId(name)]));
  const missing = found.flatMap(([name, id]) => (id ? [] : [name]));
  if (missing.length === 0) return Object.fromEntries(found);
  throw new Fault("not_set_up", `The engine lacks ${missing.join(" and ")}. See \`eval fetch\` and \`eval load\`.`);
}
