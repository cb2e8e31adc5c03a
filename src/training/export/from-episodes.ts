import { basename } from "node:path";
import { z } from "zod";
import { Fault } from "../../base/errors.js";
import { sha256 } from "../../base/hash.js";
import type { CaseStore } from "../../cases/case-store.js";
import type { Case } from "../../cases/shapes.js";
import type { EpisodeEvent } from "../../episode/events.js";
import { framingOf, loadSuite } from "../../eval/plan.js";
import type { JobRecord, Jobs } from "../../store/jobs.js";
import { licenceOf, projectInId } from "../../task/lineage.js";
import { marksFrom } from "../marks.js";
import type { ExportedTask, TaskRecords } from "./material.js";
import { samplesIn, type VerdictLookup } from "./samples.js";
import { dateOf, type ExportContext, subjectOf } from "./subjects.js";

const verdictSchema = z.object({
  verdict: z.enum(["verified", "rejected", "inconclusive"]).default("verified"),
  grade: z.string().nullish(),
  patchSha256: z.string(),
});
const resultSchema = verdictSchema.extend({
  ranking: z
    .object({ ranked: z.array(verdictSchema.extend({ patch: z.string() })), refused: z.array(verdictSchema) })
    .optional(),
  task: z.object({ sha256: z.string() }),
  patch: z.string(),
  model: z.string(),
  modelSha256: z.string().nullable(),
  folder: z.string(),
});

/** What `remediate` stored. */
export async function fromJob(context: ExportContext, jobs: Jobs, job: JobRecord): Promise<ExportedTask[]> {
  const result = resultSchema.parse(job.result);
  const framing = framingOf("tasks", {});
  const item = loadSuite("tasks", result.folder, framing).items.find(({ id }) => id === basename(result.folder));
  const found = item && (await subjectOf(context, { suite: "tasks", item, framing }));
  if (found?.sha256 !== result.task.sha256) throw new Fault("task_malformed", "it has changed since it was graded");
  const author = { name: result.model, sha256: result.modelSha256 };
  const { ranked = [], refused = [] } = result.ranking ?? {};
  const verdictOf: VerdictLookup = (patch, isFinal) => {
    const judged = isFinal ? result : [...ranked, ...refused].find(({ patchSha256 }) => patchSha256 === sha256(patch));
    return judged && judged.verdict !== "inconclusive"
      ? { ruling: judged.verdict, grade: judged.grade ?? undefined }
      : undefined;
  };
  const fixes = [result, ...ranked].flatMap(({ verdict, patch, grade }) =>
    verdict === "verified" ? { author, patch: Buffer.from(patch), grade: grade ?? undefined } : [],
  );
  const read: TaskRecords["read"] = async () => ({
    samples: samplesIn(jobs.events(job.id) as EpisodeEvent[], author, verdictOf),
    ...(fixes.length > 0 && { code: await found.code(), fixes }),
  });
  return [{ ...found.subject, records: [{ author, read }] }];
}

/** A verified case that no approver has turned down. An upgrade teaches nothing about code. */
export async function fromCase(
  { store, sources, records, advisories }: CaseStore,
  { id, advisory, aliases, summary, source, decision, latest }: Case,
): Promise<ExportedTask[]> {
  const { result } = latest;
  const taken = result?.routes.filter(({ outcome }) => outcome === "taken") ?? [];
  const patch = records.patch(id, latest.number);
  if (result?.verdict !== "verified" || !patch || taken.length !== 1 || taken[0]?.route === "upgrade") return [];
  if (decision?.approved === false) throw new Fault("forbidden", "an approver turned it down");
  const grade = result.grade ?? undefined;
  const ids = [advisory, ...aliases];
  const projects = [projectInId(source), ...result.components.map(({ name }) => name)];
  const author = result.route === "model" ? (result.model ?? { name: "unknown", sha256: null }) : undefined;
  const read: TaskRecords["read"] = async () => {
    const job = author && store.jobs.finished("case", `case ${id}`).findLast((each) => each.result === true);
    const code = {
      source: (await sources.read(source)).tree,
      description: summary,
      cwe: advisories.find(advisory)?.cwe ?? [],
    };
    const samples = job
      ? samplesIn(store.jobs.events(job.id) as EpisodeEvent[], author, (_, isFinal) =>
          isFinal ? { ruling: "verified", grade } : undefined,
        )
      : [];
    return { samples, code, fixes: [{ author, patch, grade }] };
  };
  return [
    {
      id: `${source}:${advisory}`,
      suite: "cases",
      key: sha256(`case ${id}`),
      project: source,
      synthetic: false,
      licence: licenceOf((await sources.read(source)).tree),
      date: dateOf(ids, advisories),
      marks: marksFrom({ projects, advisories: ids }, advisories),
      records: [{ author, read }],
    },
  ];
}
