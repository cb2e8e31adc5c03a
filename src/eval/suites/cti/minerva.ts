import { basename, dirname, join } from "node:path";
import { z } from "zod";
import { oneLine } from "../../../base/text.js";
import { firstThere, parsedAt, rowsAt } from "../../files.js";
import type { TaskOrigin } from "../../suite.js";
import {
  type Actors,
  actor,
  choice,
  cvss3,
  cvss4,
  type Formula,
  IDS,
  idSet,
  oneId,
  parentOf,
  plainName,
  technique,
} from "./formulas.js";
import type { QuestionRow } from "./question.js";

const optionalText = z.string().optional().catch(undefined);
const rowSchema = z.object({
  id: z.string().optional(),
  task: z.string(),
  input: z.object({ prompt: z.string().min(1) }),
  ground_truth: z.unknown(),
  reward_fn: z.string(),
  metadata: z
    .object({
      aliases: z.array(z.string()).optional(),
      published_date: optionalText,
      cve_id: optionalText,
      licence: optionalText,
      license: optionalText,
    })
    .nullish(),
});

const lookupSchema = z.object({
  actors: z.array(z.object({ name: z.string(), aliases: z.array(z.string()).nullish() })),
});

/** By the name of Minerva's reward function, without `reward_`. */
function formulaFor(name: string, truth: string, actors: Actors): Formula | undefined {
  if (/^technique_(id_only|detection_(sigma_base|elastic))$/.test(name)) return oneId(IDS.technique, parentOf);
  if (/^technique_(id|detection_\w+)$/.test(name)) return technique;
  return new Map([
    ["technique_sub_id", oneId(IDS.technique)],
    ["technique_ids", idSet(IDS.technique, { whole: true })],
    ["tactic_ids", idSet(IDS.tactic)],
    ["mitigation_ids", idSet(IDS.mitigation)],
    ["cwe_ids", idSet(IDS.cwe)],
    ["detection_id", oneId(IDS.detection)],
    ["capec_id", oneId(IDS.capec)],
    ["binary_id", truth.length === 1 ? choice : oneId(IDS.capec)],
    ["cvss_v31", cvss3],
    ["cvss_v40", cvss4],
    ["threat_actor_name", actor(actors)],
  ]).get(name);
}

/** The truth is text or a list, alone or as the first such field of an object. */
function truthOf(value: unknown): string {
  if (typeof value === "string") return value.trim();
  if (Array.isArray(value)) return value.join(", ");
  return typeof value === "object" && value ? (Object.values(value).map(truthOf).find(Boolean) ?? "") : "";
}

function originOf({ id = "", task, metadata }: z.infer<typeof rowSchema>, truth: string): TaskOrigin {
  const subject = id.startsWith(`${task}:`) ? /^[a-z]+-[\w-]+$/i.exec(id.slice(task.length + 1))?.[0] : undefined;
  return {
    projects: [],
    advisories: [subject ?? [], metadata?.cve_id ?? []].flat(),
    date: /^\d{4}-\d\d-\d\d/.exec(metadata?.published_date ?? "")?.[0] ?? null,
    licence: metadata?.licence ?? metadata?.license,
    truth,
  };
}

export function readMinerva(path: string): QuestionRow[] {
  const lookup = firstThere(join(dirname(path), "threat_actor_lookup.json"));
  const known = lookup ? parsedAt(lookup, (text) => lookupSchema.parse(JSON.parse(text))).actors : [];
  const groups = known.map(({ name, aliases }) => [name, ...(aliases ?? [])].map(plainName));
  return rowsAt(path).map((value, at) => {
    const { data } = rowSchema.safeParse(value);
    const id = oneLine(data?.id ?? `${basename(path).replace(/\.\w+$/, "")}:${at + 1}`);
    if (!data)
      return { id, kind: "unreadable", problem: "Expected JSON with task, input.prompt, ground_truth and reward_fn." };
    const kind = oneLine(data.task);
    const truth = truthOf(data.ground_truth);
    const actors: Actors = (name) => ({
      same: new Set([
        name,
        ...(groups.find((group) => group.includes(name)) ?? (data.metadata?.aliases ?? []).map(plainName)),
      ]),
    });
    const formula = formulaFor(data.reward_fn.replace(/^reward_/, ""), truth, actors);
    if (!formula) return { id, kind, problem: `There is no formula for ${oneLine(data.reward_fn)}.` };
    return truth
      ? { id, kind, truth, formula, actors, origin: originOf(data, truth), text: data.input.prompt }
      : { id, kind, problem: "Its ground_truth is empty." };
  });
}
