import { count, oneLine, some } from "../../base/text.js";
import { ToolFailure } from "../../ecosystems/ecosystem.js";
import { vendoringFor } from "../../ecosystems/vendorings.js";
import { compareVersions } from "../../ecosystems/versions/compare.js";
import { counterpartOf } from "../../patch/merge.js";
import { tryProofs } from "../../proofs/trials.js";
import { codeOf, fit } from "./fixes.js";
import { type Histories, type History, suppliedWith } from "./histories.js";
import type { LibraryCopies } from "./library-copies.js";
import type { Suspect } from "./target.js";
import type { Note } from "./timeline.js";

export interface ProofTools {
  histories: Histories;
  copies: LibraryCopies;
  note: Note;
}

/** A release long after the fix may behave otherwise on purpose, so only those in doubt are tried. */
function isWorthTrying({ standing, component }: Suspect, { history }: History): boolean {
  if (standing !== "not_affected" || component?.backports) return true;
  const order = compareVersions(history.ecosystem, component?.version ?? "", history.fixed) ?? -1;
  return history.isInRelease ? order === 0 : order >= 0;
}

/** Returns why the proofs showed nothing, if they did not. */
async function tryOn(
  suspect: Suspect,
  history: History,
  { histories, copies, note }: ProofTools,
): Promise<string | undefined> {
  const { name } = suspect;
  const cannotRun = ({ message, output }: ToolFailure): string => {
    note({
      kind: "step",
      status: "skipped",
      text: `Upstream's tests cannot be run: ${message}.`,
      detail: output || undefined,
    });
    return `Upstream's tests cannot be run on ${name}: ${message}.`;
  };
  const found = await history.proofs();
  if (found instanceof ToolFailure) return cannotRun(found);
  const trusted = found.filter((proof) => proof.trusted);
  const open = found.filter(({ decision }) => !decision);
  if (found.length === 0)
    return `No test of upstream's was found that fails before ${history.history.fixed} and passes after it.`;
  if (trusted.length === 0)
    return open.length > 0
      ? `Upstream has ${count(open.length, "test")} that may show this flaw. An approver can confirm one under Proofs, or by \`cofferdam proof confirm\`; then retry the case.`
      : "Upstream's proof has been withdrawn.";
  const [copy, ...others] = await copies.allBefore(suspect);
  if (!copy) return `The installed copy of ${name} could not be examined, so upstream's proof was not run.`;
  const rig = await history.rig();
  if (rig instanceof ToolFailure) return cannotRun(rig);

  note({ kind: "step", text: `Running upstream's proof on ${name}` });
  const trials = await tryProofs(rig, trusted, copy.files);
  const failed = trials.filter((trial) =>
    suspect.standing === "affected" ? trial.outcome.kind === "failed" : trial.showsFlaw,
  );
  if (failed.length > 0) {
    const despite = suspect.standing === "not_affected" ? ", though it is named as fixed" : "";
    suspect.reason = `Upstream's test ${some(
      failed.map((trial) => trial.name),
      2,
    )} shows the flaw in ${name}${despite}.`;
    suspect.standing = "affected";
    suspect.trials = trials;
    return undefined;
  }
  const stuck = trials.find(({ outcome }) => outcome.kind !== "passed");
  if (stuck && "failure" in stuck.outcome)
    return `Upstream's test ${stuck.name} does not fit ${name}: ${oneLine(stuck.outcome.failure)}`;
  if (suspect.standing === "not_affected") return undefined;
  if (others.length > 0)
    return `Upstream's proof passes on one copy of ${name}, but the project installs another that differs.`;
  if (suspect.component?.backports && suspect.standing === "unknown")
    return `Upstream's proof passes on ${name}, but its backport is not known to be the whole fix.`;
  // A test may pass because it misses the flaw in this version, so the fix must be seen there too.
  const [fix] = histories.fixesIn(history);
  if (!fix || fit(fix, copy.files, () => true).outcome !== "present")
    return `Upstream's proof passes on ${name} before any patch, but its fix was not seen there. That release may not have the flaw.`;
  const named = codeOf(fix).flatMap(({ files }) =>
    files.flatMap(({ to }) => (to && counterpartOf(to, copy.files)) || []),
  );
  const builds = vendoringFor(history.history.ecosystem)?.otherBuilds?.(copy.files, named) ?? [];
  if (builds.length > 0) return `${name} passes upstream's proof and has its fix, but ${some(builds)} may not.`;
  suspect.standing = "not_affected";
  suspect.reason = `${name} passes upstream's proof, and its code has ${fix.origin}.`;
  suspect.clearedBy = [suppliedWith(history)];
  return undefined;
}

/** Runs upstream's trusted proofs on each suspect's real code. A known task's reproducer goes before them. */
export async function assessByProof(suspects: Suspect[], tools: ProofTools): Promise<void> {
  for (const suspect of suspects) {
    const history = suspect.component && suspect.copies.length === 0 && tools.histories.of(suspect.component);
    if (!history || !isWorthTrying(suspect, history)) continue;
    suspect.history = history;
    const problem = await tryOn(suspect, history, tools);
    if (problem) suspect.unproved.push(problem);
    const { isInRelease, fixed } = history.history;
    if (problem && !isInRelease)
      suspect.unproved.push(
        `The commit that the advisory links to is not in ${fixed}, so that release may still have the flaw.`,
      );
  }
}
