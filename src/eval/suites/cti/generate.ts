import type { Advisories } from "../../../advisories/advisories.js";
import type { Advisory } from "../../../advisories/advisory.js";
import { sha256 } from "../../../base/hash.js";
import { prompt } from "../../../episode/prompts.js";

const MIN_WORDS = 8;
const MAX_CHARACTERS = 4000;
/** An id can be looked up or remembered, and a weakness or a vector in the text is the answer itself. */
const GIVEAWAYS =
  /\b(?:CVE-\d{4}-\d+|GHSA(?:-\w{4}){3}|CWE[- :]{0,2}\d+|(?:CVSS:\d\.\d\/)?AV:\w(?:\/\w+:\w)+)|https?:\/\/\S+/gi;

export interface Generated {
  id: string;
  task: string;
  input: { prompt: string };
  ground_truth: object;
  reward_fn: string;
  metadata: { published_date: string | null };
}

function questionsOn({ id, summary, details, cwe, cvssVector, published }: Advisory): Generated[] {
  const description = (details || summary).replace(GIVEAWAYS, "[…]").slice(0, MAX_CHARACTERS).trim();
  if (description.split(/\s+/).length < MIN_WORDS) return [];
  const row = (task: string, reward: string, text: string, truth: object): Generated => ({
    id: `${task}:${id}`,
    task,
    input: { prompt: text },
    ground_truth: truth,
    reward_fn: reward,
    metadata: { published_date: published },
  });
  const weaknesses = cwe.filter((each) => /^CWE-\d+$/.test(each));
  return [
    weaknesses.length > 0 &&
      row("cve_to_cwe", "reward_cwe_ids", prompt("cti-cwe", { description, count: weaknesses.length }), {
        cwe_ids: weaknesses,
      }),
    cvssVector !== null &&
      row("cve_to_cvss_v31", "reward_cvss_v31", prompt("cti-cvss", { description }), {
        cvss_v31_vector: `CVSS:3.1/${cvssVector}`,
      }),
  ].filter((each) => each !== false);
}

/** Questions in Minerva's format, on up to `most` advisories that were published after a day. The choice depends on ids alone. */
export function generateQuestions(advisories: Advisories, after: string, before: string, most: number): Generated[] {
  const from = new Date(Date.parse(after) + 86_400_000).toISOString().slice(0, 10);
  const ids = advisories
    .publishedBetween(from, before)
    .map((id) => sha256(id) + id)
    .sort();
  const chosen: Generated[][] = [];
  for (const id of ids) {
    const advisory = advisories.find(id.slice(64));
    const questions = advisory ? questionsOn(advisory) : [];
    if (questions.length === 0) continue;
    chosen.push(questions);
    if (chosen.length === most) break;
  }
  return chosen.flat();
}
