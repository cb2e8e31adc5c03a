import { asFault } from "../../base/errors.js";
import type { Model } from "../../model/model.js";
import { type Changes, writeDiff } from "../../patch/changes.js";
import type { Patch } from "../../patch/patch.js";
import { checkScope } from "../../verifier/checks/scope.js";
import type { Prepared } from "../../verifier/prepare.js";
import type { Grade, Verdict } from "../../verifier/verdict.js";
import { verify } from "../../verifier/verify.js";
import { fingerprint, size } from "../candidates.js";
import { agreements, behaviourOf } from "./behaviour.js";
import { reorder } from "./judge.js";

export interface PatchToRank {
  name: string;
  patch: Patch;
  votes: number;
}

export interface Ranked {
  name: string;
  patch: Buffer;
  grade: Grade | null;
  /** How many patches make this change, white space apart. */
  votes: number;
  agreement: number;
  size: number;
  verdict: Verdict;
}

export interface Ranking {
  /** Verified, the best first. */
  ranked: Ranked[];
  refused: { name: string; verdict: Verdict }[];
  judge: string | null;
  warnings: string[];
}

export interface RankOptions {
  prepared: Prepared;
  judge?: Model;
  signal: AbortSignal;
  onVerdict?(name: string, verdict: Verdict): void;
}

type Verified = PatchToRank & { changes: Changes; verdict: Verdict };

/**
 * White space can matter, in a string for one, so a patch is merged with one that differs only in white space once both
 * are verified.
 */
async function verifyAndMerge(
  patches: PatchToRank[],
  { prepared, signal, onVerdict }: RankOptions,
): Promise<[Verified[], Ranking["refused"]]> {
  const { task } = prepared;
  const verdicts = new Map<string, Verdict>();
  const verified = new Map<string, Verified>();
  const refused: Ranking["refused"] = [];
  for (const toRank of patches) {
    const { name, patch, votes } = toRank;
    const verdict =
      verdicts.get(patch.sha256) ?? (await verify({ task, patch, signal, prepared: async () => prepared }));
    verdicts.set(patch.sha256, verdict);
    onVerdict?.(name, verdict);
    const changes = verdict.verdict === "verified" ? checkScope(task, patch).changes : undefined;
    const duplicate = changes && verified.get(fingerprint(changes));
    if (duplicate) duplicate.votes += votes;
    else if (changes) verified.set(fingerprint(changes), { ...toRank, changes, verdict });
    else refused.push({ name, verdict });
  }
  return [[...verified.values()], refused];
}

async function sharesOf(verified: Verified[], prepared: Prepared): Promise<number[]> {
  const observed: { behaviour: string[]; votes: number }[] = [];
  for (const { changes, votes } of verified)
    observed.push({ votes, behaviour: verified.length > 1 ? await behaviourOf(prepared, changes) : [] });
  return agreements(observed);
}

/** Verifies each patch, and orders the verified ones: by grade, agreement in behaviour, size, and then the judge. */
export async function rank(patches: PatchToRank[], rankOptions: RankOptions): Promise<Ranking> {
  const { prepared, judge, signal } = rankOptions;
  const [verified, refused] = await verifyAndMerge(patches, rankOptions);
  const warnings: string[] = [];
  const warnOnFailure =
    (what: string) =>
    (error: unknown): undefined => {
      signal.throwIfAborted();
      warnings.push(`${what}: ${asFault(error).message}`);
    };
  const shares = (await sharesOf(verified, prepared).catch(warnOnFailure("Behaviour was not compared"))) ?? [];
  const ranked = verified
    .map(({ name, changes, votes, verdict }, at): Ranked => {
      const patch = writeDiff(prepared.task.source, changes);
      return { name, patch, grade: verdict.grade, votes, agreement: shares[at] ?? 0, size: size({ patch }), verdict };
    })
    .sort(
      (a, b) =>
        `${a.grade}`.localeCompare(`${b.grade}`) || b.agreement - a.agreement || a.size - b.size || b.votes - a.votes,
    );
  const { description } = prepared.task;
  const order =
    judge && ranked.length > 1
      ? await reorder(ranked, { model: judge, description, signal }).catch(warnOnFailure("The judge was not heard"))
      : undefined;
  return { ranked: order ?? ranked, refused, judge: (order && judge?.name) ?? null, warnings };
}

/** A ranking as JSON. */
export interface RankingReport extends Pick<Ranking, "judge" | "warnings"> {
  ranked: (Omit<Ranked, "patch" | "verdict"> & { patch: string; patchSha256: string })[];
  refused: ({ name: string } & Pick<Verdict, "verdict" | "reason" | "patchSha256">)[];
}

export function describeRanking({ ranked, refused, ...rest }: Ranking): RankingReport {
  return {
    ranked: ranked.map(({ patch, verdict, ...each }) => ({
      ...each,
      patch: patch.toString(),
      patchSha256: verdict.patchSha256,
    })),
    refused: refused.map(({ name, verdict: { verdict, reason, patchSha256 } }) => ({
      name,
      verdict,
      reason,
      patchSha256,
    })),
    ...rest,
  };
}
