import type { Tree } from "../../base/tree.js";
import type { Installed } from "../../projects/installed.js";
import { type Assessment, assess, componentsOf, type Suspect } from "./assess.js";
import { knownTasks } from "./copies.js";
import { blocked, type CaseEnding, withoutTargets } from "./endings.js";
import { upstreamFixes } from "./fixes.js";
import { dependenciesLike, survey, withInstalled } from "./survey.js";
import { treat } from "./treat.js";
import type { Work } from "./work.js";

/** The places to fix. What an analyst brings, or assumes, stands for those in doubt, or else for the project itself. */
function targetsOf({ wishes }: Work, { suspects }: Assessment): Suspect[] {
  const [affected, doubtful] = ["affected", "unknown"].map((standing) =>
    suspects.filter((each) => each.standing === standing),
  ) as [Suspect[], Suspect[]];
  if (wishes.assumeAffected) affected.push(...doubtful);
  if (affected.length > 0 || !(wishes.assumeAffected || wishes.test || wishes.patch)) return affected;
  const inTree = doubtful.length > 0 ? doubtful : suspects.filter(({ folder }) => folder !== undefined);
  return inTree.length > 0
    ? inTree
    : [{ name: "the project", folder: "", standing: "unknown", reason: "", copies: [], fixedIn: [], unproved: [] }];
}

/** From an advisory and a source to a graded patch, or to what is missing for one. */
export async function runCase(work: Work): Promise<CaseEnding> {
  const { advisory, wishes } = work;
  if (advisory?.withdrawn && !wishes.assumeAffected)
    return blocked(
      { kind: "judgement", text: "Cancel the case, or retry with “assume affected” to go on all the same." },
      `${advisory.id} has been withdrawn.`,
    );
  work.note({ kind: "step", text: `Looking for ${work.ids[0]} in ${work.source.name}` });
  const surveyed = await survey(work);
  const known = await knownTasks(work);
  const laidIn = dependenciesLike(work, surveyed, known);
  const install = (tree: Tree): Promise<Installed> => withInstalled(work, tree, laidIn);
  const installed = await install(work.tree);
  const fixes = await upstreamFixes(work, known);
  const assessment = await assess(work, surveyed, installed, known, fixes);
  work.note({ kind: "step", status: assessment.standing, text: assessment.reason });
  const targets = targetsOf(work, assessment);
  const ending =
    targets.length > 0
      ? await treat(work, { surveyed, assessment, targets, fixes, installed, install })
      : await withoutTargets(work, assessment, surveyed);
  return { standing: assessment.standing, components: componentsOf(assessment.suspects), ...ending };
}
