import { clip } from "../../../base/text.js";
import { type Tree, textFiles } from "../../../base/tree.js";
import { withChanges } from "../../../patch/changes.js";
import { isProgram } from "../../../task/editable.js";
import type { Prepared } from "../../../verifier/prepare.js";
import { stoppingCheck } from "../../../verifier/verdict.js";
import type { LibraryCopies } from "../library-copies.js";
import type { ModelAccess } from "../model-access.js";
import type { Proposal, SourceVersion, Unavailable } from "../proposal.js";
import type { Target } from "../target.js";
import type { TaskRunner } from "../task-runner.js";
import { importersOf } from "../usage.js";
import { modelPatches } from "./model.js";

const CHANGES_CHARACTERS = 1500;
const NOTES = /(^|\/)(change|history|news|release|upgrad|migrat|readme|metadata)[^/]*$/i;

export interface Adaptation {
  project: Prepared;
  /** An upgrade that was refused. */
  upgrade: Proposal;
  hint: string | undefined;
  attempts: number | undefined;
}

/** The lines that the library's code and notes gained or lost, and that name what the errors do. */
export function libraryChanges(before: Tree, after: Tree, errors: string, usedCode: string): string {
  const wordsOf = (text: string): Set<string> => new Set(text.match(/[A-Za-z_]\w{3,}/g));
  const used = wordsOf(usedCode);
  const wanted = [...wordsOf(errors)].filter((word) => used.has(word));
  const linesOf = (tree: Tree): Set<string> =>
    new Set(
      [...textFiles(tree, (path) => isProgram(path) || NOTES.test(path))].flatMap(([, bytes]) =>
        bytes
          .toString()
          .split("\n")
          .map((line) => line.trim()),
      ),
    );
  const old = linesOf(before);
  const now = linesOf(after);
  const changed = [
    ...[...old].filter((line) => !now.has(line)).map((line) => `- ${line}`),
    ...[...now].filter((line) => !old.has(line)).map((line) => `+ ${line}`),
  ].filter(({ length }) => length < 200);
  const weights = wanted.map((word) => 1 / Math.max(1, changed.filter((line) => line.includes(word)).length));
  const scoreOf = (line: string): number =>
    wanted.reduce((sum, word, at) => sum + (line.includes(word) ? (weights[at] ?? 0) : 0), 0);
  const best = changed.map((line) => ({ line, score: scoreOf(line) })).filter(({ score }) => score > 0);
  return clip(
    best
      .sort((a, b) => b.score - a.score)
      .slice(0, 14)
      .map(({ line }) => line)
      .join("\n"),
    CHANGES_CHARACTERS,
  );
}

/** Has the model change the project's code until it builds and passes its tests with the upgrade. Tests stay as they are. */
export async function* adaptations(
  version: SourceVersion,
  target: Target,
  { project, upgrade, hint, attempts }: Adaptation,
  { runner, model, copies }: { runner: TaskRunner; model: ModelAccess; copies: LibraryCopies },
): AsyncIterable<Proposal | Unavailable> {
  const opened = await model.open();
  if (typeof opened === "string") return yield { unavailable: `${opened} One could adapt the project to the upgrade.` };
  const upgraded = {
    tree: withChanges(version.tree, upgrade.changes),
    resolutions: new Map([...version.resolutions, ...(upgrade.resolves ?? [])]),
  };
  const patch = { changes: upgrade.changes, isUpstream: true, isRelease: true };
  const broken = stoppingCheck((await runner.verify(project, "the project with the upgrade alone", patch)).checks);
  if (broken?.status !== "failed" || !["build", "regression"].includes(broken.name))
    return yield {
      unavailable: "The upgrade was not refused for the project's build or tests, so there is nothing to adapt.",
    };

  const before = await copies.before(target);
  const [after] = await copies.after(target, upgraded);
  const importers = target.component
    ? importersOf(version.tree, target.component, before?.files).filter(isProgram)
    : [];
  const failure = broken.evidence ?? broken.detail;
  const usedCode = [...textFiles(version.tree, (path) => importers.includes(path))]
    .map(([, bytes]) => bytes)
    .join("\n");
  const changes = before && after ? libraryChanges(before.files, after.files, failure, usedCode) : "";
  const description = [
    `${upgrade.detail} This code was written for the old release, and now fails. Change it to work with the new one.`,
    changes && `Lines that the library lost (-) and gained (+):\n${changes}`,
    hint && `An analyst adds: ${hint}`,
  ];
  const isEditable = (path: string): boolean =>
    isProgram(path) &&
    version.tree.has(path) &&
    (importers.length === 0 || importers.includes(path) || failure.includes(path));
  const task = {
    prepared: project,
    alongside: upgrade.changes,
    placement: { from: "", to: "" },
    description: description.filter(Boolean).join("\n"),
    failure,
    isEditable,
  };
  const withUpgrade = (edit: Proposal): Proposal => ({
    ...upgrade,
    route: "model",
    upstream: false,
    bringsRelease: true,
    changes: new Map([...upgrade.changes, ...edit.changes]),
    detail: `${upgrade.detail} That broke the project, so its code was adapted: ${edit.detail}`,
    notes: [
      ...edit.notes,
      "The model adapted the project's code to the new release. Only the project's tests speak for that change.",
    ],
  });
  for await (const offer of modelPatches(model, task, attempts))
    yield "unavailable" in offer ? { ...offer, best: offer.best && withUpgrade(offer.best) } : withUpgrade(offer);
}
