import { sha256 } from "../base/hash.js";
import { type Changes, writeDiff } from "../patch/changes.js";
import { parsePatch } from "../patch/parse.js";
import type { Prepared } from "../verifier/prepare.js";
import { type CheckResult, stoppingCheck } from "../verifier/verdict.js";
import { screen } from "../verifier/verify.js";
import type { Emit, EpisodeEvent } from "./events.js";

export interface CandidatePatch {
  patch: Buffer;
  /** The same, as files of the task's source. */
  changes: Changes;
  /** The attempts that proposed it, in order. */
  attempts: number[];
  /** Checks 1 to 4, up to the first that did not pass. */
  checks: CheckResult[];
}

export function obstacle({ checks }: CandidatePatch): CheckResult | undefined {
  return stoppingCheck(checks);
}

/** Equal for two candidates that differ only in blank lines and in white space that the language ignores. */
export function fingerprint(changes: Changes): string {
  const files = [...changes].sort(([a], [b]) => (a < b ? -1 : 1));
  const parts = files.map(([path, entry]) => {
    const freeForm = /\.(c|h|cc|cpp|hpp|[cm]?js|ts|java|go)$/.test(path);
    const lines = entry?.bytes.toString("latin1").split("\n");
    return [path, entry?.executable, lines?.map((line) => (freeForm ? line.trim() : line.trimEnd())).filter(Boolean)];
  });
  return sha256(JSON.stringify(parts));
}

/** How many of checks 1 to 4 it passed. */
export const progress = (proposal: CandidatePatch): number => proposal.checks.length - (obstacle(proposal) ? 1 : 0);
export const size = ({ patch }: Pick<CandidatePatch, "patch">): number =>
  patch.toString("latin1").match(/^[-+]/gm)?.length ?? 0;

/** Furthest through checks 1 to 4; then proposed by the most attempts; then smallest; then first. */
export function select(proposals: CandidatePatch[]): CandidatePatch | undefined {
  return proposals.toSorted(
    (a, b) => progress(b) - progress(a) || b.attempts.length - a.attempts.length || size(a) - size(b),
  )[0];
}

/** The distinct candidates of one episode. Each is screened once, however often it is proposed. */
export class Candidates {
  readonly #known = new Map<string, CandidatePatch>();

  constructor(
    private readonly prepared: Prepared,
    private readonly emit: Emit,
    private readonly signal: AbortSignal,
    /** Changes to other files, with which each candidate is screened. */
    readonly alongside: Changes = new Map(),
  ) {}

  get all(): CandidatePatch[] {
    return [...this.#known.values()];
  }

  /** `repeated`: this same attempt has proposed it before. */
  async propose(attempt: number, changes: Changes): Promise<{ proposal: CandidatePatch; repeated: boolean }> {
    const { prepared, emit, signal, alongside } = this;
    const { task } = prepared;
    const key = fingerprint(changes);
    const known = this.#known.get(key);
    const patch = writeDiff(task.source, changes);
    emit({ type: "candidate", attempt, patch: patch.toString(), duplicate: known !== undefined });
    const proposal = known ?? {
      patch,
      changes,
      attempts: [],
      checks: await screen({
        task: { ...task, isEditable: (path) => alongside.has(path) || task.isEditable(path) },
        patch: parsePatch(Buffer.concat([writeDiff(task.source, alongside), patch]), "the model's patch"),
        prepared: () => Promise.resolve(prepared),
        signal,
        onCheck: (check) => emit({ type: "check", attempt, check }),
      }),
    };
    this.#known.set(key, proposal);
    const repeated = proposal.attempts.includes(attempt);
    if (!repeated) proposal.attempts.push(attempt);
    return { proposal, repeated };
  }
}

export function selection({ attempts, patch }: CandidatePatch, { length: distinct }: CandidatePatch[]): EpisodeEvent {
  return { type: "selected", attempt: attempts[0] ?? 1, patch: patch.toString(), votes: attempts.length, distinct };
}
