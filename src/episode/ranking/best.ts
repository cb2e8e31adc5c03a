import type { Model } from "../../model/model.js";
import { parsePatch } from "../../patch/parse.js";
import type { Prepared } from "../../verifier/prepare.js";
import type { Verdict } from "../../verifier/verdict.js";
import { type CandidatePatch, obstacle, select, selection } from "../candidates.js";
import type { Emit } from "../events.js";
import { describeRanking, type RankingReport, rank } from "./rank.js";

interface RankingEpisode {
  prepared: Prepared;
  model: Model;
  ranking?: "plain" | "judged";
  emit: Emit;
  signal: AbortSignal;
}

export interface Best {
  chosen?: CandidatePatch;
  known?: Verdict;
  ranking: RankingReport;
}

/** The best verified candidate; failing that, the one that checks 1 to 4 select, with its verdict if it has one. */
export async function bestRanked(
  { prepared, model, ranking: how, emit, signal }: RankingEpisode,
  proposals: CandidatePatch[],
): Promise<Best> {
  const passing = proposals.filter((each) => !obstacle(each));
  const nameOf = (each: CandidatePatch): string =>
    `candidate ${proposals.indexOf(each) + 1}, of attempt ${each.attempts[0]}`;
  const patches = passing.map((each) => ({
    name: nameOf(each),
    votes: each.attempts.length,
    patch: parsePatch(each.patch, "the model's patch"),
  }));
  const ranking = await rank(patches, { prepared, signal, judge: how === "judged" ? model : undefined });
  const chosen = passing.find((each) => nameOf(each) === ranking.ranked[0]?.name) ?? select(proposals);
  const known = chosen && [...ranking.ranked, ...ranking.refused].find(({ name }) => name === nameOf(chosen))?.verdict;
  if (chosen) emit(selection(chosen, proposals));
  for (const check of known?.checks ?? []) emit({ type: "check", attempt: null, check });
  if (passing.length > 1)
    known?.warnings.push(
      `The hidden checks saw ${passing.length} candidates, so they had a part in choosing this one.`,
    );
  return { chosen, known, ranking: describeRanking(ranking) };
}
