import { sha256 } from "../base/hash.js";
import type { Package } from "../ecosystems/component.js";
import { ToolFailure } from "../ecosystems/ecosystem.js";
import { changesBetween, withChanges, writeDiff } from "../patch/changes.js";
import type { Patch } from "../patch/patch.js";
import { port } from "../patch/port.js";
import type { ProjectHost } from "../projects/runtime.js";
import { isProgram } from "../task/editable.js";
import { rigDriverFor } from "./drivers/index.js";
import { type FixCommit, type FixHistory, openHistory } from "./history.js";
import type { ProofStore } from "./proof-store.js";
import type { AdvisoryText } from "./relevance.js";
import { Rig } from "./rig.js";
import { selectTests } from "./selection.js";
import type { FlawProof } from "./shapes.js";
import { sieve } from "./sieve.js";

/** Raise this when the sieve changes; histories are then sieved again. */
const SIEVE_VERSION = 2;

export interface SieveContext {
  host: ProjectHost;
  proofs: ProofStore;
  advisory: AdvisoryText;
  /** The fixes that people supplied for the advisory. */
  supplied: Patch[];
  requestedBy: string;
  /** Off for a caller that must learn every package that the tests need. */
  usesCaches: boolean;
}

/** A supplied fix counts as a commit that names the advisory, made on the previous release. */
function withSupplied(history: FixHistory, { supplied, advisory }: SieveContext): FixHistory {
  const previous = history.states.get("previous") ?? new Map();
  const before = withChanges(history.tree, previous);
  let after = before;
  for (const patch of supplied) {
    const ported = port(patch, { tree: after, holds: () => true, matters: isProgram });
    if (ported.outcome === "applies") after = withChanges(after, ported.changes);
  }
  if (after === before) return history;
  const hash = "the supplied fix";
  const diff = writeDiff(before, changesBetween(before, after)).toString("latin1");
  const commit: FixCommit = { hash, message: `Supplied for ${advisory.id}`, link: "id", diff, merged: 0 };
  const states = new Map(history.states);
  states.set(`before ${hash}`, previous).set(`after ${hash}`, changesBetween(history.tree, after));
  return { ...history, commits: [...history.commits, commit], states };
}

/** A stored history, for one job. Its rig is started when it is first needed. */
export class OpenHistory<Stored extends Package = Package> {
  #rig: Promise<Rig | ToolFailure> | undefined;

  private constructor(
    readonly stored: Stored,
    readonly history: FixHistory,
    private readonly context: SieveContext,
  ) {}

  static async open<Stored extends Package>(stored: Stored, context: SieveContext): Promise<OpenHistory<Stored>> {
    return new OpenHistory(stored, await openHistory(context.host.storedPackages, stored), context);
  }

  async #start(): Promise<Rig | ToolFailure> {
    const { history, stored } = this;
    const { host, usesCaches } = this.context;
    const driver = rigDriverFor(history.ecosystem);
    if (!driver) return new ToolFailure("the tests of a library from no registry cannot be run");
    const { linked, others, related } = selectTests(history, driver);
    if (linked.length + others.length + related.length === 0) return new ToolFailure("the fix came with no test");
    host.say(`Installing what the tests of ${history.name} ${history.fixed} need`);
    return Rig.open(host, driver, history, usesCaches ? stored.sha256 : undefined).catch((error: unknown) => {
      if (!(error instanceof ToolFailure)) throw error;
      return error;
    });
  }

  rig(): Promise<Rig | ToolFailure> {
    this.#rig ??= this.#start();
    return this.#rig;
  }

  /** Sieves the history once for all cases. */
  async proofs(): Promise<FlawProof[] | ToolFailure> {
    const { host, proofs, advisory, supplied, requestedBy } = this.context;
    const { id, aliases, summary, details } = advisory;
    const hash = this.stored.sha256;
    const key = sha256(
      JSON.stringify([SIEVE_VERSION, hash, id, aliases, summary, details, supplied.map((each) => each.sha256)]),
    );
    if (!proofs.isSieved(key)) {
      const rig = await this.rig();
      if (rig instanceof ToolFailure) return rig;
      host.say(`Looking for the tests that ${this.history.name} ${this.history.fixed} turns from failing to passing`);
      const found = await sieve(rig, withSupplied(this.history, this.context), advisory);
      proofs.keepSieved(key, id, hash, found, requestedBy);
      await rig.saveCaches();
    }
    return proofs.inHistory(hash);
  }

  async close(): Promise<void> {
    const rig = await this.#rig?.catch(() => undefined);
    if (rig instanceof Rig) await rig.close();
  }
}
