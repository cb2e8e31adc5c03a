import { clip, count, oneLine, some } from "../../base/text.js";
import { ToolFailure } from "../../ecosystems/ecosystem.js";
import { distinct } from "../../ecosystems/locked.js";
import { signatureOf } from "../../proofs/failures.js";
import type { Rig } from "../../proofs/rig.js";
import { libraryTests, type Trial, tryProofs } from "../../proofs/trials.js";
import type { Proof } from "../shapes.js";
import type { Claim, VerifierResults } from "./claim.js";
import type { LibraryCopies, LibraryCopy } from "./library-copies.js";
import type { SourceVersion } from "./proposal.js";

type Check = Proof["checks"][number];

const failureOf = ({ outcome }: Trial): string => ("failure" in outcome ? outcome.failure : "");
const namesOf = (trials: Trial[]): string =>
  some(
    trials.map(({ name }) => name),
    3,
  );
const proofsOf = (trials: Trial[]): Trial["proof"][] =>
  distinct(
    trials.map(({ proof }) => proof),
    ({ id }) => id,
  );

async function timed(name: string, make: () => Promise<Omit<Check, "name" | "seconds">>): Promise<Check> {
  const started = performance.now();
  return { name, ...(await make()), seconds: (performance.now() - started) / 1000 };
}

/** A later release may change what a test relies on, and the test then says nothing. A backport has no such excuse. */
async function checkProofs(rig: Rig, before: Trial[], copies: LibraryCopy[], isNewRelease: boolean): Promise<Check> {
  const proofs = proofsOf(before);
  const failing = before.filter(({ outcome }) => outcome.kind === "failed");
  const facts = {
    before: `failed: ${namesOf(failing)}`,
    beforeOutput: clip(failing.map(failureOf).join("\n\n"), 4000),
  };
  return timed("reproducer", async () => {
    const uncured: Trial[] = [];
    const flawed: Trial[] = [];
    for (const { files } of copies) {
      for (const [at, trial] of (await tryProofs(rig, proofs, files)).entries()) {
        const earlier = before[at] as Trial;
        if (trial.outcome.kind === "passed" || (earlier.outcome.kind === "unfit" && trial.outcome.kind === "unfit"))
          continue;
        uncured.push(trial);
        if (trial.showsFlaw || signatureOf(failureOf(trial)) === signatureOf(failureOf(earlier))) flawed.push(trial);
      }
    }
    if (uncured.length === 0) return { ...facts, status: "passed", after: "cured" };
    const shown = flawed.length > 0 ? flawed : uncured;
    return {
      ...facts,
      status: flawed.length > 0 || !isNewRelease ? "failed" : "inconclusive",
      after: `upstream's test ${namesOf(shown)} ${flawed.length > 0 ? "still shows the flaw" : "fails in another way"}`,
      afterOutput: clip(shown.map(failureOf).join("\n\n"), 4000),
    };
  });
}

function checkLibrary(rig: Rig, before: LibraryCopy, after: LibraryCopy): Promise<Check> {
  return timed("regression", async () => {
    const { passed, broken } = await libraryTests(rig, before.files, after.files);
    const facts = { before: `${count(passed + broken.length, "test")} of the library's passed` };
    if (broken.length > 0) return { ...facts, status: "failed", after: `the library's tests fail: ${some(broken)}` };
    return { ...facts, status: passed > 0 ? "passed" : "skipped", after: `${count(passed, "test")} passed` };
  });
}

/** Judges the copies that the patched source holds or installs by upstream's proof and, unless they are releases, by its other tests. */
export async function judgeByProof(
  { target, route, upstream }: Claim,
  version: SourceVersion,
  copies: LibraryCopies,
): Promise<VerifierResults> {
  const nothing: VerifierResults = { proofs: [], notProved: [], places: [] };
  const { history, trials, name } = target;
  const isNewRelease = route === "upgrade" || (route === "model" && target.folder === undefined);
  const rig = history && (trials || !isNewRelease) ? await history.rig() : undefined;
  if (!history || !rig || rig instanceof ToolFailure) return nothing;
  const before = await copies.before(target);
  const after = await copies.after(target, version);
  if (!before || !after[0])
    return {
      ...nothing,
      notProved: [`No copy of ${name} was found after the patch, so upstream's tests were not run on it.`],
    };

  const checks = trials ? [await checkProofs(rig, trials, after, isNewRelease)] : [];
  if (!isNewRelease && checks[0]?.status !== "failed") checks.push(await checkLibrary(rig, before, after[0]));
  const used = proofsOf(trials ?? []);
  const proof: Proof = {
    title: `Upstream's tests on ${name}, from ${history.history.origin}`,
    task: { id: used.map(({ id }) => id).join(" ") || "upstream", sha256: history.stored.sha256 },
    image: rig.image,
    commands: {
      build: null,
      test: distinct(used.map(({ file }) => file)).join(" ") || "the library's tests of the changed code",
    },
    checks,
  };
  const shown = { ...nothing, proofs: [proof] };
  const failed = checks.find(({ status }) => status === "failed");
  if (failed) return { ...shown, refusal: { verdict: "rejected", reason: `${failed.name}: ${failed.after}` } };
  if (!trials) return shown;
  if (checks[0]?.status !== "passed")
    return {
      ...shown,
      notProved: [
        `The proof does not fit the new release: ${checks[0]?.after}: ${oneLine(checks[0]?.afterOutput ?? "")}`,
      ],
    };
  const confirmed = used.flatMap(({ id, decision }) =>
    decision ? `${decision.by} confirmed that the proof ${id} tests this flaw.` : [],
  );
  const unfit = trials.filter(({ outcome }) => outcome.kind === "unfit");
  const notProved = [
    "Upstream's tests ran beside the dependencies of its fixed release, and no search for variants of the flaw was made.",
    ...(unfit.length > 0
      ? [`Upstream's test ${namesOf(unfit)} did not run on the unpatched ${name}, and shows nothing.`]
      : []),
    ...confirmed,
  ];
  return { ...shown, notProved, places: [{ kind: "proof", isUpstream: upstream }] };
}
