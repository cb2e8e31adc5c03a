import type { Advisories } from "../advisories/advisories.js";
import { NO_RISK, rankOf } from "../advisories/advisory.js";
import { type FoundIds, idsOnLine, normalId } from "../advisories/findings/ids.js";
import { Fault } from "../base/errors.js";
import { sha256 } from "../base/hash.js";
import { oneLine, timeOf } from "../base/text.js";
import type { Component } from "../ecosystems/component.js";
import { parsePatch } from "../patch/parse.js";
import { ProofStore } from "../proofs/proof-store.js";
import { type Actor, APPLIANCE } from "../store/audit.js";
import type { Store } from "../store/store.js";
import { type TaskCatalogue, type TaskLine, tasksAbout } from "../task/catalogue.js";
import type { Records } from "./records.js";
import { isOutdated } from "./reopening.js";
import {
  type Case,
  type CaseDetails,
  type CaseOptions,
  type CasePriority,
  type CaseState,
  MAX_SUBMITTED,
  PRIORITIES,
  type RetryFilter,
  type Submitted,
} from "./shapes.js";
import type { Sources } from "./sources.js";

const ID = /^(CVE-\d{4}-\d{4,19}|(?!CVE)[a-z][a-z0-9]{1,19}-[\w.:-]{2,80})$/i;
const DECIDABLE: CaseState[] = ["in_review", "not_affected"];

const stateLabel = (state: CaseState): string => state.replace("_", " ");

const notAnId = (typed: string): string => `"${oneLine(typed, 60)}" is not an advisory's id, such as CVE-2021-44906.`;

/** As people paste it: in any case, and with the dashes that a word processor puts in. */
export function tidyId(typed: string): string {
  const id = typed.trim().replace(/[\u2010-\u2015\u2212]/g, "-");
  if (!ID.test(id)) throw new Fault("usage", notAnId(typed));
  return normalId(id.toUpperCase());
}

/** The ids on a line of pasted text, and why other words that seem meant as ids are not. */
function idsTypedOn(line: string, isOnlyLine: boolean, isKnown: (word: string) => boolean): FoundIds {
  const isLoneId = isOnlyLine && /^[a-z]+(-[a-z]+)*(-\d+)+$/.test(line);
  const found = idsOnLine(isLoneId ? line.toUpperCase() : line, isKnown);
  const isMeantAsId = isOnlyLine || /^\S*\d\S*$/.test(line);
  return found.ids.length + found.doubts.length === 0 && isMeantAsId ? { ids: [], doubts: [notAnId(line)] } : found;
}

/** What people do to cases. Each change is stored together with its audit entry. */
export class Cases {
  constructor(
    private readonly store: Store,
    private readonly records: Records,
    private readonly sources: Sources,
    private readonly advisories: Advisories,
    private readonly catalogue: TaskCatalogue,
  ) {}

  #describe(typed: string, tasks: TaskLine[]): { id: string; about: CaseDetails } {
    const known = this.advisories.line(typed);
    const { id = typed, aliases = [], withdrawn = false } = known ?? {};
    const { kev, epss, cvss } = known ?? NO_RISK;
    const summary = oneLine(known?.summary || tasksAbout(tasks, [id, ...aliases])[0]?.description || "", 300);
    return { id, about: { summary, aliases, withdrawn, kev, epss, cvss } };
  }

  #storeRankAndDetails(id: number, advisory: string, about: CaseDetails): void {
    const words = [advisory, ...about.aliases, about.summary].join(" ").toLowerCase();
    this.store.db
      .prepare(
        "UPDATE cases SET rank = ? + usage_rank, about = ?, words = ? || lower(' #' || id || ' ' || source || ' ' || submitted_by) WHERE id = ?",
      )
      .run(rankOf(about), JSON.stringify(about), words, id);
  }

  #recordAction(actor: Actor, id: number, action: string, text: string, detail: object = {}, note?: string): void {
    this.store.db.prepare("UPDATE cases SET updated_at = ? WHERE id = ?").run(Date.now(), id);
    this.records.note(id, { kind: "action", text: `${actor.name} ${text}`, detail: note || undefined });
    this.store.audit.record(actor, `case.${action}`, `case ${id}`, detail);
  }

  #enqueue(actor: Actor, id: number, options: CaseOptions): void {
    const { db } = this.store;
    db.prepare(
      "UPDATE cases SET state = 'queued', run = run + 1, job = NULL, crashes = 0, verdict = NULL, grade = NULL, route = NULL, decision = NULL WHERE id = ?",
    ).run(id);
    db.prepare(
      "INSERT INTO runs (case_id, number, requested_by, requested_at, wishes) SELECT id, run, ?, ?, ? FROM cases WHERE id = ?",
    ).run(actor.name, Date.now(), JSON.stringify(options), id);
  }

  /** A source has one case for each flaw, under any of its names, so submitting again is safe. */
  submit(
    actor: Actor,
    given: string[],
    sourceName: string,
    priority: CasePriority = "normal",
    options: Omit<CaseOptions, "patch" | "test"> = {},
  ): Submitted {
    const { db, audit } = this.store;
    const tasks = this.catalogue.list();
    const isKnown = (word: string): boolean => !!this.advisories.line(word) || tasksAbout(tasks, [word]).length > 0;
    const lines = given.flatMap((text) => {
      const nonEmptyLines = text.split(/[\r\n]+/).flatMap((line) => line.trim() || []);
      return nonEmptyLines.map((line) => ({ line, ...idsTypedOn(line, nonEmptyLines.length === 1, isKnown) }));
    });
    const typed = lines.flatMap(({ ids }) => ids);
    const skipped = lines.flatMap(({ line, doubts }) => doubts.map((reason) => ({ advisory: oneLine(line), reason })));
    if (typed.length + skipped.length === 0)
      throw new Fault("usage", "Give at least one advisory's id, such as CVE-2021-44906.");
    if (typed.length > MAX_SUBMITTED) throw new Fault("usage", `Submit at most ${MAX_SUBMITTED} advisories at a time.`);
    const existing = db
      .prepare<[string, string], number>("SELECT id FROM cases WHERE advisory = ? AND source = ?")
      .pluck();
    const insert = db.prepare(
      `INSERT INTO cases (advisory, source, state, priority, rank, run, submitted_by, created_at, updated_at, words, about)
       VALUES (?, ?, 'queued', ?, 0, 0, ?, ?, 0, '', '')`,
    );
    return audit.atomically(() => {
      const source = this.sources.require(sourceName).name;
      const submitted: Submitted = { cases: [], skipped };
      const seen = new Set<number>();
      for (const each of typed) {
        const { id: advisory, about } = this.#describe(each, tasks);
        const found = [advisory, ...about.aliases].map((name) => existing.get(name, source)).find(Boolean);
        const id =
          found ??
          Number(insert.run(advisory, source, PRIORITIES.indexOf(priority), actor.name, Date.now()).lastInsertRowid);
        if (!found) {
          this.#storeRankAndDetails(id, advisory, about);
          this.#enqueue(actor, id, options);
          this.#recordAction(actor, id, "submit", "submitted the case", { advisory, source, priority });
        }
        if (!seen.has(id)) submitted.cases.push({ id, advisory, created: !found });
        seen.add(id);
      }
      return submitted;
    });
  }

  #change(id: number, change: (current: Case) => void): Case {
    return this.store.audit.atomically(() => {
      change(this.records.show(id));
      return this.records.show(id);
    });
  }

  /** Queues a new run; earlier ones stay on record. A given patch that was never judged is reused, unless a patch, route or hint is given. */
  retry(actor: Actor, id: number, options: CaseOptions): Case {
    const { patch, test, ...rest } = options;
    const given = this.records.givenPatch(id, options);
    if (given && parsePatch(given, "the patch").files.length === 0)
      throw new Fault("patch_malformed", "The patch is empty.");
    return this.#change(id, ({ state, latest }) => {
      if (state === "approved") throw new Fault("conflict", `Case ${id} is approved, and stays as it was approved.`);
      if (state === "queued" || state === "running")
        throw new Fault("conflict", `Case ${id} is ${state}. Wait for it, or cancel it first.`);
      const keepsPatch = latest.wishes.patch && !latest.patch && !(patch || options.route || options.hint);
      const stated = Object.fromEntries(Object.entries(options).filter(([, value]) => value !== undefined));
      this.#enqueue(actor, id, keepsPatch ? { ...latest.wishes, ...stated } : options);
      const detail = { ...rest, patchSha256: given && sha256(given), testSha256: test && sha256(test) };
      const asked = keepsPatch ? "asked for the given patch to be verified again" : "asked for another run";
      this.#recordAction(actor, id, "retry", patch ? "gave a patch to verify" : asked, detail, options.hint);
    });
  }

  /** Runs again, each as it was asked for, the cases that ended in one state. Returns their ids. */
  retryAll(actor: Actor, { state, source }: RetryFilter): number[] {
    return this.store.audit.atomically(() => {
      const { cases } = this.records.list({ state, source: source && this.sources.require(source).name, sort: "rank" });
      for (const { id, run } of cases) this.retry(actor, id, this.records.run(id, run).wishes);
      return cases.map(({ id }) => id);
    });
  }

  /** Queues a new run with the same options, once a bundle has supplied what the case waited for. */
  resume(id: number): void {
    this.#change(id, ({ latest }) => {
      this.#enqueue(APPLIANCE, id, latest.wishes);
      this.#recordAction(APPLIANCE, id, "resume", "queued the case again, as a bundle has brought what it waited for");
    });
  }

  cancel(actor: Actor, id: number): Case {
    return this.#change(id, ({ state }) => {
      if (!["queued", "running", "blocked", "not_fixed", "failed"].includes(state))
        throw new Fault("conflict", `Case ${id} is ${stateLabel(state)}, and cannot be cancelled.`);
      this.store.db.prepare("UPDATE cases SET state = 'cancelled', job = NULL WHERE id = ?").run(id);
      this.#recordAction(actor, id, "cancel", "cancelled the case");
    });
  }

  prioritise(actor: Actor, id: number, priority: CasePriority): Case {
    return this.#change(id, () => {
      this.store.db.prepare("UPDATE cases SET priority = ? WHERE id = ?").run(PRIORITIES.indexOf(priority), id);
      this.#recordAction(actor, id, "prioritise", `set the priority to ${priority}`, { priority });
    });
  }

  /** `run` is the one that the approver read, so that a patch changed meanwhile is not approved unseen. */
  decide(
    actor: Actor,
    id: number,
    { approved, run, comment }: { approved: boolean; run: number; comment: string },
  ): Case {
    if (!approved && !comment) throw new Fault("usage", "Say why you reject it, in `comment`.");
    return this.#change(id, (current) => {
      if (current.authors.some((name) => name.toLowerCase() === actor.name.toLowerCase()))
        throw new Fault("forbidden", `You had a hand in case ${id}, so a second person must decide it.`);
      if (current.run !== run)
        throw new Fault("conflict", `Case ${id} is at run ${current.run}, not ${run}. Read that one first.`);
      if (!DECIDABLE.includes(current.state))
        throw new Fault("conflict", `Case ${id} is ${stateLabel(current.state)}, so there is nothing to decide.`);
      if (approved) this.requireCurrent(current);
      const state = approved ? "approved" : "rejected";
      const patch = this.records.patch(id, run);
      const decision = { approved, by: actor.name, at: timeOf(Date.now()), comment };
      this.store.db
        .prepare("UPDATE cases SET state = ?, decision = ? WHERE id = ?")
        .run(state, JSON.stringify(decision), id);
      const detail = { run, grade: current.grade, patchSha256: patch && sha256(patch), comment };
      this.#recordAction(actor, id, approved ? "approve" : "reject", `${state} the result`, detail, comment);
    });
  }

  #isOutdated(current: Case): boolean {
    const components = (): Component[] => this.sources.inventory(current.source).components;
    return isOutdated(current, this.advisories.find(current.advisory), components);
  }

  /** An approved case stays as it was approved. */
  #requireTrustedProofs({ id, state, latest }: Case): void {
    const used = state === "approved" ? [] : (latest.result?.proofs.flatMap(({ task }) => task.id.split(" ")) ?? []);
    const withdrawn = new ProofStore(this.store).withdrawnAmong(used);
    if (withdrawn)
      throw new Fault(
        "conflict",
        `Case ${id} rests on the proof ${withdrawn}, which has been withdrawn. Retry it first.`,
      );
  }

  /** Call before approving or signing a result: `reopenOutdated` misses a run that ends during an import. */
  requireCurrent(current: Case): void {
    this.#requireTrustedProofs(current);
    if (!this.#isOutdated(current)) return;
    const next = current.state === "approved" ? "Import any feed, which opens it again" : "Retry it first";
    throw new Fault("conflict", `The advisory has changed since case ${current.id} was run. ${next}.`);
  }

  /** Call after an import of advisories. */
  reopenOutdated(): void {
    const concluded = "SELECT id FROM cases WHERE state IN ('not_affected', 'in_review', 'approved')";
    for (const id of this.store.db.prepare<[], number>(concluded).pluck().all()) {
      if (!this.#isOutdated(this.records.show(id))) continue;
      this.#change(id, (current) => {
        if (!this.#isOutdated(current)) return;
        this.#enqueue(APPLIANCE, id, current.latest.wishes);
        this.#recordAction(APPLIANCE, id, "reopen", "opened the case again, as the advisory has changed");
      });
    }
  }

  /** Call after an import of advisories. A decided case keeps the details that its approver saw. */
  rerank(): void {
    const tasks = this.catalogue.list();
    const next = this.store.db.prepare<[number], { id: number; advisory: string }>(
      "SELECT id, advisory FROM cases WHERE id > ? AND decision IS NULL ORDER BY id LIMIT 500",
    );
    let batch = next.all(0);
    while (batch.length > 0) {
      const described = batch.map((row) => ({ ...row, ...this.#describe(row.advisory, tasks), row: row.id }));
      this.store.audit.atomically(() => {
        for (const { row, advisory, id, about } of described) {
          const aliases = [id, ...about.aliases].filter((name) => name.toUpperCase() !== advisory.toUpperCase());
          this.#storeRankAndDetails(row, advisory, { ...about, aliases });
        }
      });
      batch = next.all(batch.at(-1)?.id ?? 0);
    }
  }
}
