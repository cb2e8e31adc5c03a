import { asFault, Fault } from "../base/errors.js";
import type { Model, Usage } from "../model/model.js";
import { scaffoldOf } from "../model/storage/cards.js";
import type { Changes } from "../patch/changes.js";
import { parsePatch } from "../patch/parse.js";
import type { Prepared } from "../verifier/prepare.js";
import { undecided, type Verdict } from "../verifier/verdict.js";
import { verify } from "../verifier/verify.js";
import { agent } from "./agent/agent.js";
import { openWorkspace } from "./agent/workspace.js";
import { type CandidatePatch, Candidates, obstacle, select, selection } from "./candidates.js";
import { AttemptStopped, Conversation } from "./conversation.js";
import type { Budget, Emit, StopReason, StrategyName } from "./events.js";
import { executedByReproducer } from "./executed.js";
import { guided } from "./guided/guided.js";
import { shortError } from "./prompts.js";
import { type Best, bestRanked } from "./ranking/best.js";
import type { RankingReport } from "./ranking/rank.js";
import type { Attempt, Strategy } from "./strategy.js";

export const STRATEGY: Record<StrategyName, Strategy> = { guided, agent };
/** The first attempt takes the model's best guess; later ones explore. */
const TEMPERATURE = { first: 0.2, later: 0.8 };

export interface Episode {
  prepared: Prepared;
  /** What the model is told goes wrong, in place of the reproducer's output. */
  failure?: string;
  /** Changes that every candidate is tried with, such as an upgrade. */
  alongside?: Changes;
  model: Model;
  strategy: StrategyName;
  attempts: number;
  /** Stop sampling at the first candidate that passes checks 1 to 4. */
  firstPass: boolean;
  seed: number;
  temperature?: number;
  budget: Partial<Budget>;
  /** Verify every candidate that passes checks 1 to 4, and take the best. With `judged`, the model may reorder them. */
  ranking?: "plain" | "judged";
  emit: Emit;
  signal: AbortSignal;
}

export interface EpisodeResult {
  verdict: Verdict;
  /** Null when the model proposed nothing. */
  patch: Buffer | null;
  turns: number;
  usage: Usage;
  stops: StopReason[];
  distinctCandidates: number;
  ranking?: RankingReport;
}

export const budgetOf = (strategy: StrategyName, model: string): Budget => ({
  ...STRATEGY[strategy].budget,
  ...scaffoldOf(model).budgets[strategy],
});

export function attemptFor(
  number: number,
  conversation: Conversation,
  candidates: Candidates,
  prepared: Prepared,
): Attempt {
  return {
    task: prepared.task,
    failure: prepared.baseline.reproducer?.output ?? "",
    conversation,
    executed: () => executedByReproducer(prepared),
    openWorkspace: () => openWorkspace(prepared, candidates.alongside),
    async submit(changes) {
      const { proposal, repeated } = await candidates.propose(number, changes);
      const check = obstacle(proposal);
      if (check?.ours) throw new Fault("engine_failed", check.detail);
      return {
        repeated,
        problem: check && { check: check.name, detail: check.detail, output: shortError(check.evidence ?? "") },
      };
    },
  };
}

export function totalUsage(all: Usage[]): Usage {
  const sum = (key: "prompt" | "cached" | "completion"): number => all.reduce((total, usage) => total + usage[key], 0);
  const estimated = all.some((usage) => usage.estimated) ? { estimated: true as const } : {};
  return { prompt: sum("prompt"), cached: sum("cached"), completion: sum("completion"), ...estimated };
}

interface Sampled extends Omit<EpisodeResult, "verdict" | "patch"> {
  chosen: CandidatePatch | undefined;
  /** Every distinct candidate. */
  proposals: CandidatePatch[];
  ourFailure: string | undefined;
}

/** Samples candidates, and selects one by checks 1 to 4 alone. */
export async function sampleCandidates(episode: Episode): Promise<Sampled> {
  const { prepared, model, strategy, attempts, seed, emit, signal } = episode;
  const { task } = prepared;
  const budget = { ...budgetOf(strategy, model.name), ...episode.budget };
  emit({
    type: "started",
    format: 1,
    task: task.id,
    model: model.name,
    device: model.device,
    strategy,
    attempts,
    seed,
    budget,
  });

  const candidates = new Candidates(prepared, emit, signal, episode.alongside);
  const usage: Usage[] = [];
  const stops: StopReason[] = [];
  let ourFailure: string | undefined;
  for (
    let attempt = 1;
    attempt <= attempts && !ourFailure && !(episode.firstPass && stops.includes("passed"));
    attempt++
  ) {
    const temperature = episode.temperature ?? (attempt === 1 ? TEMPERATURE.first : TEMPERATURE.later);
    const conversation = new Conversation({ attempt, model, budget, sampling: { temperature, seed }, emit, signal });
    emit({ type: "attempt", attempt });
    let reason: StopReason = "passed";
    try {
      const work = attemptFor(attempt, conversation, candidates, prepared);
      await STRATEGY[strategy].run({ ...work, failure: episode.failure ?? work.failure });
    } catch (error) {
      signal.throwIfAborted();
      reason = error instanceof AttemptStopped ? error.reason : "error";
      if (reason === "error") ourFailure = asFault(error).message;
    }
    usage.push(...conversation.usage);
    stops.push(reason);
    emit({ type: "stopped", attempt, reason, detail: ourFailure });
  }

  const chosen = select(candidates.all);
  const proposals = candidates.all;
  if (chosen && !episode.ranking) emit(selection(chosen, proposals));
  const spent = { turns: usage.length, usage: totalUsage(usage), stops, distinctCandidates: proposals.length };
  return { chosen, proposals, ourFailure, ...spent };
}

/** Lets the hidden checks grade the selected candidate, once. */
export async function runEpisode(episode: Episode): Promise<EpisodeResult> {
  const { prepared, emit, signal } = episode;
  const { task } = prepared;
  const { chosen: selected, proposals, ourFailure, ...spent } = await sampleCandidates(episode);
  const best: Partial<Best> = episode.ranking ? await bestRanked(episode, proposals) : {};
  const { chosen = selected, known, ranking } = best;
  let verdict =
    known ??
    (await verify({
      task,
      patch: parsePatch(chosen?.patch ?? Buffer.alloc(0), "the model's patch"),
      prepared: () => Promise.resolve(prepared),
      signal,
      onCheck: (check) => chosen && emit({ type: "check", attempt: null, check }),
    }));
  if (!chosen) verdict = { ...verdict, reason: "The model proposed no usable patch." };
  // An episode that we cut short says nothing against the model, unless it had already settled on this patch.
  if (ourFailure && !(chosen && !obstacle(chosen))) verdict = { ...verdict, ...undecided(ourFailure) };
  else if (ourFailure) verdict.warnings.push(`Sampling ended early: ${ourFailure}`);
  emit({ type: "verdict", verdict });
  return { verdict, patch: chosen?.patch ?? null, ...spent, ...(ranking && { ranking }) };
}
