import type { Advisory } from "../../advisories/advisory.js";
import { sha256 } from "../../base/hash.js";
import { some } from "../../base/text.js";
import type { Tree } from "../../base/tree.js";
import type { Component } from "../../ecosystems/component.js";
import { valueAt } from "../../ecosystems/npm/manifest.js";
import { ProjectFiles } from "../../languages/project-files.js";
import { changesBetween, withChanges, writeDiff } from "../../patch/changes.js";
import { RELEASE_NUMBER } from "../../patch/merge.js";
import { parsePatch } from "../../patch/parse.js";
import type { FilePatch, Patch } from "../../patch/patch.js";
import type { ProjectHost } from "../../projects/runtime.js";
import { isAboutPackage, isAnswerTo, storedHistories } from "../../proofs/history.js";
import { OpenHistory } from "../../proofs/open-history.js";
import { ordersFor } from "../../proofs/order.js";
import type { ProofStore } from "../../proofs/proof-store.js";
import { tieOf } from "../../proofs/relevance.js";
import type { FlawProof, FoundProof } from "../../proofs/shapes.js";
import { titleOf } from "../../proofs/sieve.js";
import { isProgram } from "../../task/editable.js";
import type { CaseStore } from "../case-store.js";
import type { StoredPackage } from "../package-store.js";
import type { Supplied } from "../shapes.js";
import type { UpstreamFix } from "./fixes.js";

const RUNTIME_KEYS = ["dependencies", "optionalDependencies", "peerDependencies", "main", "exports", "browser", "type"];

export type History = OpenHistory<StoredPackage>;

export const suppliedWith = ({ stored, history }: History): Supplied => ({
  name: `upstream's history, from ${history.origin}`,
  sha256: stored.sha256,
  by: stored.addedBy,
});

const isMoreThanNumbering = ({ hunks }: FilePatch): boolean =>
  hunks.length === 0 ||
  hunks.some(({ lines }) => lines.some(({ kind, text }) => kind !== " " && !RELEASE_NUMBER.test(text)));

/** The library in one of its history's states, or else at the release before the fix. */
export function baseOf({ history: { tree, states } }: History, state = "previous"): Tree {
  return withChanges(tree, states.get(state) ?? states.get("previous") ?? new Map());
}

/** Most changes to a package.json are to the library's own tools. */
function reachesUsers(open: History, hash: string, { to }: FilePatch): boolean {
  if (!to?.endsWith("package.json") || !open.history.states.has(`after ${hash}`)) return true;
  const [before, after] = ["before", "after"].map((state) => {
    const text = new ProjectFiles(baseOf(open, `${state} ${hash}`), "").text(to);
    return JSON.stringify(RUNTIME_KEYS.map((key) => valueAt(text, [key])));
  });
  return before !== after;
}

/** All that the program's code gained in the fixed release, but for its new number. */
export function releaseFixOf(open: History): UpstreamFix[] {
  const { tree, isInRelease, fixed } = open.history;
  const before = baseOf(open);
  const changes = new Map([...changesBetween(before, tree)].filter(([path]) => isProgram(path)));
  if (!isInRelease || changes.size === 0) return [];
  const origin = `all the changes of the release ${fixed}`;
  const patch = parsePatch(writeDiff(before, changes), origin);
  const files = patch.files.filter(isMoreThanNumbering);
  return [{ origin, base: before, parts: [{ patch: { ...patch, files }, supplied: [suppliedWith(open)] }] }];
}

/** What the site holds of upstream's history of one advisory, for one job. */
export class Histories {
  private constructor(
    readonly all: History[],
    private readonly advisory: Advisory | undefined,
    private readonly proofs: ProofStore,
    private readonly owner: { ids: string[]; requestedBy: string },
  ) {}

  static async open(
    caseStore: CaseStore,
    host: ProjectHost,
    name: string,
    requestedBy: string,
    { usesCaches = true } = {},
  ): Promise<Histories> {
    const { advisories, packages, supplies, proofs } = caseStore;
    const advisory = advisories.find(name);
    const ids = advisory ? [advisory.id, ...advisory.aliases] : [name];
    const all: History[] = [];
    const held = storedHistories(packages, ids);
    if (advisory && held.length > 0) {
      const supplied: Patch[] = [];
      for (const upload of supplies.fixes(ids).reverse())
        supplied.push(parsePatch(await supplies.read(upload), upload.filename));
      for (const stored of held)
        all.push(await OpenHistory.open(stored, { host, proofs, advisory, supplied, requestedBy, usesCaches }));
    }
    return new Histories(all, advisory, proofs, { ids, requestedBy });
  }

  /** That of the component's own line of releases, or else of another. */
  of(component: Component): History | undefined {
    const [order] = this.advisory ? ordersFor(this.advisory, component) : [];
    if (!order) return undefined;
    return (
      this.all.find(({ stored }) => isAnswerTo(order, stored)) ??
      this.all.find(({ stored }) => isAboutPackage(order, stored))
    );
  }

  /** The commits that are tied to the advisory, by their own words or by a trusted proof. */
  fixesIn(open: History): UpstreamFix[] {
    const { history, stored } = open;
    const proved = this.proofs
      .inHistory(stored.sha256)
      .flatMap(({ trusted, commit }) => (trusted && commit?.hash) || []);
    const commits = history.commits.filter(
      (commit) => proved.includes(commit.hash) || tieOf(commit, this.advisory as Advisory, history).kind === "fix",
    );
    const parts = commits.map(({ hash, diff }) => {
      const bytes = Buffer.from(diff, "latin1");
      const patch = parsePatch(bytes, hash.slice(0, 12));
      return {
        patch: {
          ...patch,
          files: patch.files.filter((part) => isMoreThanNumbering(part) && reachesUsers(open, hash, part)),
        },
        supplied: [{ name: `commit ${hash}`, sha256: sha256(bytes) }, suppliedWith(open)],
      };
    });
    const base = baseOf(open, `before ${commits[0]?.hash}`);
    return parts.length > 0
      ? [{ origin: some(commits.map(titleOf)), mayBeRelease: true, isFromHistory: true, base, parts }]
      : [];
  }

  /** The tests that a model wrote for this advisory, and that a person has confirmed. */
  confirmedTests(): FlawProof[] {
    return this.proofs.list(this.owner.ids).filter(({ author, trusted }) => author === "model" && trusted);
  }

  keepModelsTest(proof: FoundProof): void {
    this.proofs.keep(this.owner.ids[0] as string, "", [proof], this.owner.requestedBy);
  }

  async close(): Promise<void> {
    for (const history of this.all) await history.close();
  }
}
