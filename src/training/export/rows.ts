import { prompt } from "../../episode/prompts.js";
import { foldTools, type PlainMessage } from "../../model/chat/tool-text.js";
import { type Message, specOf } from "../../model/model.js";
import { applyPatch } from "../../patch/apply.js";
import { parsePatch } from "../../patch/parse.js";
import { functionPair } from "./functions.js";
import type { ExportedTask, Sample, TaskCode, VerifiedPatch } from "./material.js";

export const KINDS = ["sft", "preference", "functions", "prompts"] as const;
export type RowKind = (typeof KINDS)[number];

/** `content` is what a trainer reads, and rows with equal content are duplicates. */
export interface TrainingRow {
  kind: RowKind;
  content: object;
  about: object;
}

const MAX_PAIRS = 8;

/** Every column is there in every row, with one type, because Arrow takes a file's schema from its first rows. */
function aboutOf(
  { id, suite, project, licence, synthetic }: ExportedTask,
  { author, grade = "" }: Pick<VerifiedPatch, "author" | "grade">,
): object {
  const model = { model: author?.name ?? "none", model_sha256: author?.sha256 ?? "" };
  return { task: id, suite, project, licence, synthetic, grade, ...model };
}

const promptMessages = ({ prompt: messages, tools }: Sample): PlainMessage[] => foldTools(messages, tools.map(specOf));

export function supervisedRows(subject: ExportedTask, samples: Sample[]): TrainingRow[] {
  return samples.flatMap((sample) => {
    if (!sample.trajectory) return [];
    const content = { messages: [...promptMessages(sample), ...foldTools(sample.trajectory)] };
    return { kind: "sft", content, about: { ...aboutOf(subject, sample), hinted: sample.hinted ?? false } };
  });
}

/** Each wrong reply is paired once, with the right replies to the same prompt in turn. */
export function preferenceRows(subject: ExportedTask, samples: Sample[]): TrainingRow[] {
  const groups = new Map<string, Sample[]>();
  for (const sample of samples) {
    const key = JSON.stringify(promptMessages(sample));
    groups.set(key, [...(groups.get(key) ?? []), sample]);
  }
  const replyKey = (messages: Message[]): string => JSON.stringify(foldTools(messages));
  return [...groups.values()].flatMap((group) => {
    const winners = group.filter(({ right }) => right);
    const losers = new Map(
      group.flatMap(({ wrong, author }) => wrong.map((each) => [replyKey(each), { each, author }] as const)),
    );
    for (const { right = [] } of winners) losers.delete(replyKey(right));
    return [...losers.values()].slice(0, MAX_PAIRS).flatMap(({ each, author }, at): TrainingRow[] => {
      const winner = winners[at % winners.length];
      if (!winner?.right) return [];
      const content = { prompt: promptMessages(winner), chosen: foldTools(winner.right), rejected: foldTools(each) };
      return [{ kind: "preference", content, about: { ...aboutOf(subject, winner), rejected_model: author.name } }];
    });
  });
}

export function functionRows(
  subject: ExportedTask,
  { source, description, cwe }: TaskCode,
  fixes: VerifiedPatch[],
): TrainingRow[] {
  return fixes.flatMap(({ patch, ...fix }) => {
    const applied = applyPatch(source, parsePatch(patch, "the patch"), { isEditable: () => true });
    const pair = "changes" in applied && functionPair(source, applied.changes);
    if (!pair) return [];
    const turn = (role: string, content: string): object[] => [{ role, content }];
    const content = {
      prompt: turn("user", prompt("aside/function", { ...pair })),
      chosen: turn("assistant", pair.fixed),
      rejected: turn("assistant", pair.vulnerable),
    };
    const safeCoder = {
      func_name: pair.name,
      func_src_before: pair.vulnerable,
      func_src_after: pair.fixed,
      file_name: pair.path,
      vul_type: cwe[0]?.toLowerCase().replace(/\d+/, (number) => number.padStart(3, "0")) ?? "",
      flaw: description,
    };
    return { kind: "functions", content, about: { ...safeCoder, ...aboutOf(subject, fix) } };
  });
}

export function promptRow(subject: ExportedTask, messages: Message[]): TrainingRow {
  return { kind: "prompts", content: { prompt: foldTools(messages) }, about: aboutOf(subject, {}) };
}
