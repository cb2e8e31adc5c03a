import { count } from "../../../base/text.js";
import type { Tree } from "../../../base/tree.js";
import type { Component } from "../../../ecosystems/component.js";
import { ToolFailure } from "../../../ecosystems/ecosystem.js";
import { vendoringFor } from "../../../ecosystems/vendorings.js";
import { portWithModel } from "../../../episode/porter.js";
import { type Changes, changesBetween, equalChanges } from "../../../patch/changes.js";
import { forbiddenAddition } from "../../../verifier/deceit.js";
import { codeOf, fit, mergedInto, type UpstreamFix, whyUnusable } from "../fixes.js";
import { type ModelAccess, narrator } from "../model-access.js";
import type { Proposal, SourceVersion, Unavailable } from "../proposal.js";
import type { CaseSubject } from "../subject.js";
import type { Target } from "../target.js";
import { type Delivery, deliver, deliveryFor } from "./deliver.js";

const ATTEMPTS = 2;

export interface BackportRequest {
  fixes: UpstreamFix[];
  /** Whether to ask for a fix where there is none. An upgrade is the usual way. */
  isWanted: boolean;
  /** Absent where only upstream's own changes may be offered. */
  porting?: { model: ModelAccess; description: string; attempts: number | undefined };
}

async function* modelPorts(
  fix: UpstreamFix,
  files: Tree,
  { porting }: BackportRequest,
): AsyncIterable<Proposal | Unavailable> {
  if (!porting) return;
  const { model: access, description, attempts = ATTEMPTS } = porting;
  const opened = await access.open();
  if (typeof opened === "string")
    return yield {
      unavailable: opened,
      need: { kind: "model", text: `${opened} Load one, so that it can port ${fix.origin}.` },
    };
  const tried: Changes[] = [];
  for (let attempt = 1; attempt <= attempts; attempt++) {
    const { seed, signal } = access;
    const request = { model: opened.model, description, attempt, seed, signal, emit: narrator(access) };
    request.emit({ type: "attempt", attempt });
    const changes = changesBetween(files, (await portWithModel(codeOf(fix), files, request)) ?? files);
    if (
      changes.size === 0 ||
      tried.some((each) => equalChanges(each, changes)) ||
      forbiddenAddition({ source: files }, changes)
    )
      continue;
    tried.push(changes);
    yield {
      route: "backport",
      changes,
      upstream: false,
      detail: `${opened.model.name} ported ${fix.origin} in attempt ${attempt}.`,
      notes: ["The model carried upstream's fix over. Read its change beside upstream's."],
      supplied: fix.parts.flatMap(({ supplied }) => supplied),
    };
  }
  if (tried.length === 0)
    yield { unavailable: `The model made ${count(attempts, "attempt")} to port ${fix.origin}, and none was usable.` };
}

/** Changes to the release's own files. */
async function* changesTo({ files }: Delivery, request: BackportRequest): AsyncIterable<Proposal | Unavailable> {
  let toPort: UpstreamFix | undefined;
  for (const [at, fix] of request.fixes.entries()) {
    const fitted = fit(fix, files, () => true);
    const isWhole = fitted.outcome === "applies" && fitted.proposal.upstream;
    if (at === 0 && !isWhole && ["applies", "conflicts"].includes(fitted.outcome)) toPort = fix;
    const merged = isWhole || fitted.outcome === "present" ? undefined : mergedInto(fix, files);
    if (merged) yield merged;
    if (fitted.outcome === "applies") yield fitted.proposal;
    else if (!merged) yield { unavailable: whyUnusable(fix, fitted) };
  }
  if (toPort) yield* modelPorts(toPort, files, request);
}

/** Applies upstream's fix to the release that the project has, and puts that release in the project's tree. */
export async function* dependencyBackports(
  subject: CaseSubject,
  version: SourceVersion,
  target: Target & { component: Component },
  request: BackportRequest,
): AsyncIterable<Proposal | Unavailable> {
  const { component, name } = target;
  const vendoring = vendoringFor(component.ecosystem);
  const open = subject.projects.of(target);
  if (!vendoring || !open)
    return yield {
      unavailable: `A fix is backported only into dependencies from npm, PyPI and Go, so ${name} can only be upgraded.`,
    };
  if (request.fixes.length === 0) {
    const text = `Supply upstream's fix for ${subject.ids[0]} as a patch, or bring its history in with \`cofferdam request export\`.`;
    return yield {
      unavailable: "No upstream fix is at hand.",
      need: request.isWanted ? { kind: "fix", text } : undefined,
    };
  }
  try {
    const delivery = await deliveryFor(open, vendoring, component, version.tree);
    for await (const offer of changesTo(delivery, request))
      yield "unavailable" in offer ? offer : await deliver(subject, version, delivery, offer);
  } catch (error) {
    if (!(error instanceof ToolFailure)) throw error;
    const text = `No backport of ${name} can be delivered: ${error.message}.`;
    yield {
      unavailable: text,
      need: request.isWanted ? { kind: "judgement", text, output: error.output || undefined } : undefined,
    };
  }
}
