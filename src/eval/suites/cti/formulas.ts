import { cvssOf } from "../../../advisories/formats/cvss.js";

export interface Marked {
  /** What the reply was read as. Empty when it holds no answer. */
  picked: string;
  solved: boolean;
  scores: Record<string, number>;
}

/** Scores a reply against the truth, which is given as a model would write it. */
export type Formula = (reply: string, truth: string) => Marked;

const NAME_WORDS = 8;

export const IDS = {
  cwe: /CWE-\d+/gi,
  capec: /CAPEC-\d+/gi,
  technique: /\bT\d{4}(?:\.\d{3})?/gi,
  tactic: /\bTA\d{4}/gi,
  mitigation: /\bM\d{4}/gi,
  detection: /\bDET\d{4}/gi,
  vector3: /AV:[NALP]\/AC:[LH]\/PR:[NLH]\/UI:[NR]\/S:[UC]\/C:[NLH]\/I:[NLH]\/A:[NLH](?![a-z])/gi,
  vector4: /AV:\w\/AC:\w\/AT:\w\/PR:\w\/UI:\w\/VC:\w\/VI:\w\/VA:\w\/SC:\w\/SI:\w\/SA:\w/gi,
};

/** Where a reply's answer is: its last \boxed{}, or else its lines, the last first. Thoughts do not count. */
function answerCandidates(reply: string): string[] {
  const said = reply.split("</think>").at(-1)?.split("<think>")[0] ?? "";
  const boxed = [...said.matchAll(/\\boxed\s*\{((?:[^{}]|\{[^{}]{0,500}\}){0,500})\}/g)].at(-1)?.[1];
  if (boxed) return [boxed.replace(/\\\w+\{([^{}]*)\}/g, "$1")];
  return said
    .split("\n")
    .filter((line) => /[\p{L}\p{N}]/u.test(line))
    .reverse();
}

const idsIn = (text: string, pattern: RegExp): string[] => (text.match(pattern) ?? []).map((id) => id.toUpperCase());

/** The ids on the last line that has any. */
const lastIds = (reply: string, pattern: RegExp): string[] =>
  answerCandidates(reply)
    .map((candidate) => idsIn(candidate, pattern))
    .find((ids) => ids.length > 0) ?? [];

const marked = (picked: string, score: number, more: Marked["scores"] = {}, solved = score === 1): Marked => ({
  picked,
  solved,
  scores: { score, answered: Number(picked !== ""), ...more },
});

export const parentOf = (technique: string): string => technique.split(".")[0] ?? "";
const identity = (id: string): string => id;

export const oneId =
  (pattern: RegExp, reduce = identity): Formula =>
  (reply, truth) => {
    // Drop a parenthesis that follows an id, so that an id inside it is not taken as the answer.
    const picked = reduce(lastIds(reply.replace(/(\d) ?\([^()\n]{0,200}\)/g, "$1"), pattern).at(-1) ?? "");
    return marked(picked, Number(picked !== "" && picked === reduce(truth.trim().toUpperCase())));
  };

/** Half for the right technique with another sub-technique. */
export const technique: Formula = (reply, truth) => {
  const exact = oneId(IDS.technique)(reply, truth);
  const parent = oneId(IDS.technique, parentOf)(reply, truth);
  if (exact.solved) return marked(exact.picked, 1);
  return marked(exact.picked, parent.solved ? 0.5 : 0);
};

/** F1, or with `whole` all or nothing. */
export const idSet =
  (pattern: RegExp, { reduce = identity, whole = false } = {}): Formula =>
  (reply, truth) => {
    const given = new Set(lastIds(reply, pattern).map(reduce));
    const wanted = new Set(idsIn(truth, pattern).map(reduce));
    const shared = [...given].filter((id) => wanted.has(id)).length;
    const f1 = shared === 0 ? 0 : (2 * shared) / (given.size + wanted.size);
    return marked([...given].sort().join(", "), whole ? Math.floor(f1) : f1);
  };

/** By the distance between the base scores. Only the same vector solves it. */
export const cvss3: Formula = (reply, truth) => {
  const picked = lastIds(reply, IDS.vector3).at(-1) ?? "";
  const wanted = idsIn(truth, IDS.vector3)[0] ?? "";
  const given = picked && cvssOf(3.1, undefined, picked)?.score;
  const right = wanted && cvssOf(3.1, undefined, wanted)?.score;
  if (typeof given !== "number" || typeof right !== "number") return marked("", 0);
  const deviation = Math.round(Math.abs(given - right) * 10) / 10;
  return marked(picked, 1 - deviation / 10, { deviation }, picked === wanted);
};

/** The share of metrics that are right. */
export const cvss4: Formula = (reply, truth) => {
  const picked = lastIds(reply, IDS.vector4).at(-1) ?? "";
  const wanted = (idsIn(truth, IDS.vector4)[0] ?? "").split("/");
  return marked(
    picked,
    picked ? picked.split("/").filter((metric) => wanted.includes(metric)).length / wanted.length : 0,
  );
};

function stripDecoration(line: string): string {
  return line
    .slice(0, 2000)
    .replace(/[*_`"]|<\/?answer>/g, "")
    .replace(/^[\s#>-]*(the )?(final |correct |best )?(answer|option|threat actor|actor)\s*(is\b:?|:)\s*/i, "")
    .trim();
}

const letterIn = (line: string): string | undefined =>
  (/^\(?([A-Ea-e])(?:[).:]| [-–]|$)/.exec(line) ??
    /(?<![\w-]|\b(?:not|or|and) |\b[A-E], )([A-E])[).]*$/.exec(line))?.[1];

export const choice: Formula = (reply, truth) => {
  const picked = answerCandidates(reply).map(stripDecoration).map(letterIn).find(Boolean)?.toUpperCase() ?? "";
  return marked(picked, Number(picked !== "" && picked === truth.trim().toUpperCase()));
};

export const plainName = (name: string): string => name.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, "");

/** Who counts as the same actor, and, where the suite knows, who as a related one. Names are plain. */
export type Actors = (name: string) => { same: Set<string>; related?: Set<string> };

export const actor =
  (actors: Actors): Formula =>
  (reply, truth) => {
    // CTIBench asks for the name first, and we ask for it last. A long line is a sentence, so it is skipped.
    const candidates = answerCandidates(reply);
    const line =
      [candidates[0], candidates.at(-1)]
        .map((each) => stripDecoration(each ?? ""))
        .find((each) => plainName(each) && each.split(/\s+/).length <= NAME_WORDS) ?? "";
    const { same, related } = actors(plainName(truth));
    const picked = same.has(plainName(line)) ? plainName(line) : plainName(line.split("(")[0] ?? "");
    const isIn = (names: Set<string>): number => Number(picked !== "" && names.has(picked));
    return marked(picked, isIn(same), related ? { plausible: isIn(related) } : {});
  };
