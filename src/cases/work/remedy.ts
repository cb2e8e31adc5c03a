import { some } from "../../base/text.js";
import type { Tree } from "../../base/tree.js";
import { applyPatch } from "../../patch/apply.js";
import { type Changes, effective, sameFile, withChanges } from "../../patch/changes.js";
import { parsePatch } from "../../patch/parse.js";
import { isProgram } from "../../task/editable.js";
import { forbiddenAddition } from "../../verifier/deceit.js";
import type { Prepared } from "../../verifier/prepare.js";
import { type Need, type Result, ROUTES, type Route } from "../shapes.js";
import { holder } from "./assess.js";
import type { Fix } from "./fixes.js";
import type { Claim, Judge, Ruling } from "./judge.js";
import { backports } from "./routes/backport.js";
import { modelPatches, type Stage } from "./routes/model.js";
import { stillAffected, upgrades } from "./routes/upgrade.js";
import { binaryIn, isCodeOf } from "./scope.js";
import type { Proposal, Target, Unavailable, Work } from "./work.js";

export interface Setting {
  work: Work;
  judge: Judge;
  targets: Target[];
  /** The targets, and the other places that were looked at. */
  suspects: Target[];
  fixes: Fix[];
  /** The project with an analyst's test as its reproducer. */
  tested: Prepared | undefined;
  stageFor(target: Target): Promise<Stage>;
}

/** The patch that a run ends with. Unless its ruling has a grade, it is only the best try. */
export interface Remedy {
  changes: Changes;
  ruling: Ruling | undefined;
  taken: Proposal[];
  routes: Result["routes"];
  needs: Need[];
}

type Offer = Proposal | (Unavailable & { best?: Proposal });

const rejection = (reason: string): Ruling => ({ verdict: "rejected", grade: null, reason, proofs: [], notProved: [] });

async function* offers(setting: Setting, route: Route, tree: Tree, target: Target): AsyncIterable<Offer> {
  const { work, suspects, fixes } = setting;
  const [isOwn, isCode] = [holder(target, suspects), isCodeOf(target)];
  if (route === "upgrade") yield* upgrades(work, tree, target);
  else if (target.folder === undefined)
    yield { unavailable: `The code of ${target.name} is not in the source, so it can only be upgraded.` };
  else if (route === "backport") yield* backports(work, tree, target, fixes, (path) => isOwn(path) && isCode(path));
  else yield* modelPatches(work, await setting.stageFor(target));
}

async function rule({ work, judge, targets, tested }: Setting, changes: Changes, claims: Claim[]): Promise<Ruling> {
  const binary = binaryIn(work.tree, changes);
  if (binary) return rejection(`scope: ${binary} has a binary change, which no reviewer can read`);
  const whole = claims.length === targets.length;
  const isTarget = ({ name, version }: { name: string; version: string | null }): boolean =>
    targets.some(({ component }) => component?.name === name && component.version === version);
  // One whose version was never known is reported apart, as a place that could not be judged.
  const left = whole
    ? stillAffected(work, withChanges(work.tree, changes)).filter((each) => each.version !== null || isTarget(each))
    : [];
  if (left.length > 0)
    return rejection(
      `scope: ${some(left.map(({ file, name, version }) => `${file} still names ${name} ${version ?? ""}`.trim()))}`,
    );
  return judge.rule(changes, claims, whole ? tested : undefined);
}

/** Whether an upgrade for an earlier target has already moved this one. */
function isCarried({ work }: Setting, tree: Tree, { component, folder, copies }: Target, taken: Proposal[]): boolean {
  if (folder !== undefined || !taken.some(({ route }) => route === "upgrade")) return false;
  if (!component) return copies.length > 0;
  return !stillAffected(work, tree).some(
    ({ file, name, version }) => file === component.file && name === component.name && version === component.version,
  );
}

/** Fixes the targets in turn, each by the best route that the verifier accepts. */
export async function findRemedy(setting: Setting): Promise<Remedy> {
  const { work, targets } = setting;
  const remedy: Remedy = { changes: new Map(), ruling: undefined, taken: [], routes: [], needs: [] };
  const claims: Claim[] = [];

  async function fix(target: Target): Promise<boolean> {
    const [settled, needs] = [remedy.changes, [] as Need[]];
    const tree = withChanges(work.tree, settled);
    if (isCarried(setting, tree, target, remedy.taken)) {
      claims.push({ target, route: "upgrade", upstream: true });
      remedy.ruling = await rule(setting, settled, claims);
      return remedy.ruling.grade !== null;
    }
    remedy.ruling = undefined;
    for (const route of work.wishes.route ? [work.wishes.route] : ROUTES) {
      const record = (outcome: "taken" | "rejected" | "unavailable", detail: string): void => {
        remedy.routes.push({ route, component: target.name, outcome, detail });
        work.note({
          kind: "step",
          status: { taken: "passed", rejected: "failed", unavailable: "skipped" }[outcome],
          text: `Route ${route}: ${detail}`,
        });
      };
      for await (const offer of offers(setting, route, tree, target)) {
        const proposal = "unavailable" in offer ? offer.best : offer;
        if ("unavailable" in offer) {
          record(
            offer.need || route !== "model" || target.folder === undefined ? "unavailable" : "rejected",
            offer.unavailable,
          );
          if (offer.need) needs.push(offer.need);
        }
        if (!proposal) continue;
        remedy.changes = effective(work.tree, new Map([...settled, ...proposal.changes]));
        // It is kept for the analyst to edit. It failed the checks that the model saw, which may include its own test.
        if ("unavailable" in offer) {
          remedy.ruling = rejection(offer.unavailable);
          continue;
        }
        const claim = { target, route, upstream: proposal.upstream };
        remedy.ruling = await rule(setting, remedy.changes, [...claims, claim]);
        record(
          remedy.ruling.grade ? "taken" : "rejected",
          remedy.ruling.grade ? proposal.detail : `${proposal.detail} It was refused: ${remedy.ruling.reason}`,
        );
        if (!remedy.ruling.grade) continue;
        claims.push(claim);
        remedy.taken.push(proposal);
        return true;
      }
    }
    remedy.needs = needs;
    return false;
  }

  // A copy that only an upgrade of something else can reach comes last.
  const reachable = ({ component, folder }: Target): number => Number(!component && folder === undefined);
  for (const target of targets.toSorted((a, b) => reachable(a) - reachable(b))) if (!(await fix(target))) break;
  return remedy;
}

/** An analyst's patch may change the program's code, and other files only exactly as an upgrade would. */
export async function judgeEdited(setting: Setting, text: string): Promise<Remedy> {
  const { work, targets } = setting;
  const applied = applyPatch(work.tree, parsePatch(Buffer.from(text), "the patch"), { isEditable: () => true });
  const changes = "changes" in applied ? applied.changes : new Map();
  const refused = (cause: string): Remedy => ({
    changes,
    ruling: rejection(`scope: ${cause}`),
    taken: [],
    routes: [],
    needs: [],
  });
  if ("refusal" in applied) return refused(applied.refusal);

  const [claims, taken]: [Claim[], Proposal[]] = [[], []];
  let trusted: Changes = new Map();
  const holds = (proposal: Proposal): boolean =>
    [...proposal.changes].every(([path, entry]) => changes.has(path) && sameFile(entry, changes.get(path)));
  async function upstreamFor(target: Target): Promise<Proposal | undefined> {
    for (const route of ["upgrade", "backport"] as const)
      for await (const offer of offers(setting, route, withChanges(work.tree, trusted), target))
        if ("changes" in offer && holds(offer)) return offer;
    return undefined;
  }
  for (const target of targets) {
    const carried = isCarried(setting, withChanges(work.tree, trusted), target, taken);
    const proposal = carried ? undefined : await upstreamFor(target);
    claims.push({
      target,
      route: carried ? "upgrade" : (proposal?.route ?? "edited"),
      upstream: carried || !!proposal?.upstream,
    });
    if (proposal) taken.push(proposal);
    if (proposal?.route === "upgrade") trusted = new Map([...trusted, ...proposal.changes]);
  }
  const own: Changes = new Map([...changes].filter(([path]) => !trusted.has(path)));
  const barred = [...own.keys()].filter(
    (path) => !isProgram(path) && !targets.some((target) => isCodeOf(target)(path)),
  );
  if (barred.length > 0)
    return refused(
      `${some(barred)} may not change: a patch can edit the program's code, but not its tests, build files or lockfiles`,
    );
  const deceit = changes.size === 0 ? "the patch changes nothing" : forbiddenAddition({ source: work.tree }, own);
  if (deceit) return refused(deceit);
  const extra = [...changes.keys()].filter((path) => !taken.some((proposal) => proposal.changes.has(path)));
  if (extra.length > 0 && taken[0]) {
    taken[0].notes.push(`Besides upstream's fix, the patch changes ${some(extra)}.`);
    for (const each of [...claims, ...taken]) each.upstream = false;
  }
  return { changes, ruling: await rule(setting, changes, claims), taken, routes: [], needs: [] };
}
