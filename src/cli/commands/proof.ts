import type { Command } from "commander";
import type { Advisory } from "../../advisories/advisory.js";
import { Fault } from "../../base/errors.js";
import { clip, count } from "../../base/text.js";
import { tidyId } from "../../cases/cases.js";
import { Histories } from "../../cases/work/histories.js";
import { ToolFailure } from "../../ecosystems/ecosystem.js";
import { connectedUpstreams, readMirrors, siteUpstreams, type Upstreams } from "../../net/site-mirrors.js";
import type { ProjectHost } from "../../projects/runtime.js";
import { gatherProof } from "../../proofs/gather.js";
import { storedHistories } from "../../proofs/history.js";
import { allOrdersFor } from "../../proofs/order.js";
import type { FlawProof } from "../../proofs/shapes.js";
import { type Context, prompterOf, type RunCommand, showing } from "../command.js";
import { intakeContextOf } from "../intake.js";
import { warningLines } from "../present.js";
import type { Line } from "../terminal.js";

function proofLine({ id, trusted, decision, file, function: name }: FlawProof): Line {
  const state = decision ? `${decision.kind} by ${decision.by}` : "trusted";
  return [
    ["bold", id],
    "  ",
    trusted ? ["green", state] : ["yellow", decision ? state : "not confirmed"],
    `  ${file}: ${name}`,
  ];
}

const proofLines = (proof: FlawProof): Line[] => [
  proofLine(proof),
  `From ${proof.origin}${proof.commit ? `, with “${proof.commit.subject}”` : ""}. ${proof.reason}`,
  "",
  proof.code,
  "",
  ["On the old code, ", ["bold", proof.tests[0] ?? ""], " fails:"],
  clip(proof.cases[0]?.failure ?? "", 1500),
];

export function advisoryOf({ app }: Context, typed: string): Advisory {
  const advisory = app.advisories.find(tidyId(typed));
  if (advisory) return advisory;
  throw new Fault("not_found", `No imported feed has ${tidyId(typed)}.`);
}

async function withHost<T>(
  context: Context,
  upstreams: Upstreams,
  work: (host: ProjectHost) => Promise<T>,
): Promise<T> {
  const { home, signal } = context.app;
  const { caseStore, withSandboxes } = await intakeContextOf(context.app);
  const { say } = prompterOf(context);
  return withSandboxes("proofs", (sandboxes) =>
    work({ home, signal, say, sandboxes, upstreams, storedPackages: caseStore.packages }),
  );
}

/** Sieves the histories that no case has read yet. Returns why some could not be. */
async function sieveAll(context: Context, id: string): Promise<string[]> {
  const { app } = context;
  return withHost(context, siteUpstreams(app.home, app.guard, app.signal), async (host) => {
    const histories = await Histories.open(await app.caseStore(), host, id, app.actor.name);
    const warnings: string[] = [];
    try {
      for (const history of histories.all) {
        const found = await history.proofs();
        if (found instanceof ToolFailure)
          warnings.push(`The tests of ${history.history.name} cannot be run: ${found.message}. ${found.output}`.trim());
      }
    } finally {
      await histories.close();
    }
    return warnings;
  });
}

async function list(context: Context, typed: string): Promise<number> {
  const { proofs: store, packages, advisories } = await context.app.caseStore();
  const id = tidyId(typed);
  const advisory = advisories.find(id);
  const ids = advisory ? [advisory.id, ...advisory.aliases] : [id];
  const hasHistory = storedHistories(packages, ids).length > 0;
  const warnings = hasHistory ? await sieveAll(context, id) : [];
  const proofs = store.list(ids);
  let none = `Upstream's history of ${id} holds no test that fails before the fix and passes after it.`;
  if (warnings.length > 0) none = `Whether ${id} has a proof is not known until those tests can be run.`;
  if (!hasHistory)
    none = `There is no proof of ${id}. \`cofferdam request export\` asks for upstream's history once it has a case, and \`cofferdam proof fetch\` gets it on a connected machine.`;
  if (!hasHistory && !advisory) none = `There is no proof of ${id}, and no imported feed has that advisory.`;
  const advice = "`cofferdam proof show ID` gives a test's code and its failure.";
  context.terminal.result({ proofs, warnings }, [
    ...warningLines(warnings),
    ...proofs.map(proofLine),
    proofs.length > 0 ? advice : none,
  ]);
  return 0;
}

async function fetch(context: Context, typed: string[], offline: boolean): Promise<number> {
  const { home, guard, signal, store, actor } = context.app;
  const advisories = typed.map((each) => advisoryOf(context, each));
  const upstreams = await (offline ? siteUpstreams : connectedUpstreams)(home, guard, signal);
  const warnings: string[] = [];
  const fetched: string[] = [];
  for (const advisory of advisories) {
    const orders = allOrdersFor(advisory);
    if (orders.length === 0)
      warnings.push(`${advisory.id} names no fixed release of a package from npm, PyPI, Go or Maven.`);
    for (const order of orders) {
      // A mirror supplies the tests' packages when they are needed.
      const options = { usesGit: !offline, installs: !(order.ecosystem.toLowerCase() in readMirrors(home)) };
      const gathered = await withHost(context, upstreams, (host) => gatherProof(host, order, options));
      warnings.push(...gathered.warnings);
      if (gathered.files.length > 0) fetched.push(`${advisory.id} in ${order.name} ${order.fixed}`);
    }
  }
  store.audit.record(actor, "proof.fetch", "histories", { fetched });
  context.terminal.result({ fetched, warnings }, [
    ...warningLines(warnings),
    `Fetched the history of ${count(fetched.length, "fixed release")}. \`cofferdam proof list\` finds the proofs in it.`,
  ]);
  return fetched.length > 0 ? 0 : 1;
}

export function addProof(program: Command, run: RunCommand): void {
  const group = program.command("proof").description("tests that show a flaw, found in upstream's own history");
  group
    .command("list")
    .description("show an advisory's proofs, the trusted first")
    .argument("<advisory>")
    .action((advisory: string) => run((context) => list(context, advisory)));
  group
    .command("show")
    .description("show a proof's code, and how it fails on the old code")
    .argument("<id>")
    .action((id: string) => run(showing(async ({ app }) => (await app.caseStore()).proofs.get(id), proofLines)));
  for (const [name, decision, description] of [
    ["confirm", "confirmed", "say that a test shows this flaw, for all later runs of its cases"],
    ["withdraw", "withdrawn", "stop trusting a proof"],
  ] as const) {
    group
      .command(name)
      .description(description)
      .argument("<id>")
      .action((id: string) =>
        run(
          showing(
            async ({ app }) => (await app.caseStore()).proofs.decide(id, decision, app.actor),
            (proof) => [proofLine(proof), `Retry the cases of ${proof.advisory} to judge them anew.`],
          ),
        ),
      );
  }
  group
    .command("fetch")
    .description("on a connected machine, put upstream's history of each advisory in this home")
    .argument("<advisory...>")
    .option("--offline", "use only the site's mirrors, and so only the releases' archives")
    .action((advisories: string[], { offline }: { offline?: boolean }) =>
      run((context) => fetch(context, advisories, !!offline)),
    );
}
