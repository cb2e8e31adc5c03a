import { oneLine } from "../base/text.js";
import { distinct } from "../ecosystems/locked.js";
import type { TestSelection } from "./drivers/driver.js";
import { namesIn, outcomeIn, type TestPlace } from "./failures.js";
import type { FixCommit, FixHistory } from "./history.js";
import { type AdvisoryText, addedLines, isSameKind, namesAdvisory, tieOf } from "./relevance.js";
import { type Code, FIXED, type Rig } from "./rig.js";
import { pathsIn } from "./selection.js";
import type { FoundProof } from "./shapes.js";
import { addsTests, codeOfTest, isRewritten } from "./test-code.js";

const FIRST_SECONDS = 60;
const LEAST_SECONDS = 10;
/** A test hangs if it takes this many times as long as its whole file takes on the fixed code. */
const SLOWER = 3;
const MOST_UNTRUSTED = 20;
const MOST_CASES = 20;

/** A function whose cases fail on the old code and pass on the fixed. */
interface Flip {
  selection: TestSelection;
  function: string;
  seconds: number;
  cases: (TestPlace & { failure: string })[];
}

const stateOf = ({ states }: FixHistory, name: string): Code => ({ changes: states.get(name) ?? new Map() });

async function flipsIn(rig: Rig, history: FixHistory, whole: TestSelection): Promise<Flip[]> {
  const started = performance.now();
  const fixed = await rig.run(FIXED, whole, FIRST_SECONDS);
  const seconds = Math.min(FIRST_SECONDS, Math.ceil(LEAST_SECONDS + (SLOWER * (performance.now() - started)) / 1000));
  const passing = namesIn(fixed)
    .map((name, position) => ({ name, position }))
    .filter((place) => outcomeIn(fixed, place).kind === "passed");
  if (passing.length === 0) return [];
  const old = stateOf(history, "previous");
  const before = await rig.run(old, whole, seconds);
  const broken = passing.filter((place) => outcomeIn(before, place).kind !== "passed");
  const hasFailed = ({ name }: TestPlace): boolean =>
    before.tests.some((test) => test.name === name && test.status === "failed");
  // A group fails with any test in it.
  const isGroup = ({ name }: TestPlace): boolean =>
    broken.some((other) => hasFailed(other) && [" > ", "/"].some((joint) => other.name.startsWith(name + joint)));
  const failing = broken.filter((place) => outcomeIn(before, place).kind === "failed" && !isGroup(place));
  if (failing.length === 0) return [];

  // A second round leaves out those that fail by chance, or only after some other test.
  const functionOf = ({ name }: TestPlace): string => fixed.tests.find((test) => test.name === name)?.function ?? name;
  const functions = distinct(failing.map(functionOf));
  const selection = { file: whole.file, functions };
  const oldAgain = await rig.run(old, selection, seconds, 1);
  const fixedAgain = await rig.run(FIXED, selection, seconds, 1);
  const steady = failing.flatMap((place) => {
    const outcome = outcomeIn(oldAgain, place);
    const isSteady = outcome.kind === "failed" && outcomeIn(fixedAgain, place).kind === "passed";
    return isSteady ? { ...place, failure: outcome.failure } : [];
  });
  return distinct(steady.map(functionOf)).map((name) => ({
    selection,
    function: name,
    seconds,
    cases: steady.filter((place) => functionOf(place) === name),
  }));
}

/** The cases that this very commit turns from failing to passing. */
async function curedBy(rig: Rig, history: FixHistory, { hash }: FixCommit, flip: Flip): Promise<Flip["cases"]> {
  if (!history.states.has(`after ${hash}`)) return [];
  const after = await rig.run(stateOf(history, `after ${hash}`), flip.selection, flip.seconds, 1);
  const passing = flip.cases.filter((place) => outcomeIn(after, place).kind === "passed");
  if (passing.length === 0) return [];
  const before = await rig.run(stateOf(history, `before ${hash}`), flip.selection, flip.seconds, 1);
  return passing.filter((place) => outcomeIn(before, place).kind === "failed");
}

async function proofOf(rig: Rig, history: FixHistory, advisory: AdvisoryText, flip: Flip): Promise<FoundProof> {
  const { files, previous } = rig.selection.library;
  const { file } = flip.selection;
  const code = codeOfTest(files.text(file), flip.function);
  const found = (commit: FixCommit | undefined, isTied: boolean, reason: string, cases = flip.cases): FoundProof => ({
    author: "upstream",
    ecosystem: history.ecosystem,
    package: history.name,
    fixed: history.fixed,
    origin: history.origin,
    file,
    function: flip.function,
    seconds: flip.seconds,
    cases: cases.slice(0, MOST_CASES),
    code,
    commit: commit ? { hash: commit.hash, subject: oneLine(commit.message.split("\n")[0] ?? "") } : null,
    isTied,
    reason,
  });
  const speaksOfFlaw = (cases: Flip["cases"]): boolean =>
    namesAdvisory(advisory, code) ||
    cases.some(({ name, failure }) => isSameKind(advisory, `${name} ${failure.split("\n")[0]}`));
  const hasChanged = isRewritten(previous.text(file), files.text(file), flip.function);
  const judged = history.commits.map((commit) => ({ commit, tie: tieOf(commit, advisory, history) }));
  let untied: FoundProof | undefined;
  for (const { commit, tie } of judged.filter(({ commit: { link } }) => link !== "none")) {
    const cured = await curedBy(rig, history, commit, flip);
    if (cured.length === 0) continue;
    // Beside new tests of the flaw, an older one is rewritten mostly to follow a side effect of the fix.
    const isAdjusted = hasChanged && addsTests(commit.diff, (path) => rig.driver.isTest(files.name(path)));
    const isTied = tie.kind !== "none" && ((tie.kind === "fix" && !isAdjusted) || speaksOfFlaw(cured));
    const doubt = isAdjusted && !isTied ? " That commit has new tests, and only adjusts this one." : "";
    const proof = found(commit, isTied, `It passes from ${titleOf(commit)} on: ${tie.reason}.${doubt}`, cured);
    if (isTied) return proof;
    untied ??= proof;
  }
  if (untied) return untied;
  const lines = code.split("\n").map((line) => line.trim());
  const shareAdded = ({ diff }: FixCommit): number =>
    lines.filter((line) => line.length > 8 && addedLines(diff).includes(line)).length;
  const changing = history.commits.filter((commit) => pathsIn(commit).includes(files.path(file)));
  const [adding] = changing.filter((commit) => shareAdded(commit) > 0).sort((a, b) => shareAdded(b) - shareAdded(a));
  const reason = "No commit that the advisory names makes it pass, so it may test another change in the release.";
  return found(adding, false, reason);
}

export const titleOf = ({ hash }: Pick<FixCommit, "hash">): string =>
  /^[\da-f]{40}$/.test(hash) ? `the commit ${hash.slice(0, 12)}` : hash;

/** Finds the tests that fail on the old code and pass on the new, and says of each whether it is tied to this fix. */
export async function sieve(rig: Rig, history: FixHistory, advisory: AdvisoryText): Promise<FoundProof[]> {
  const proofs: FoundProof[] = [];
  for (const selections of [rig.selection.linked, rig.selection.others]) {
    for (const selection of selections)
      for (const flip of await flipsIn(rig, history, selection))
        proofs.push(await proofOf(rig, history, advisory, flip));
    if (proofs.some(({ isTied }) => isTied)) break;
  }
  return [...proofs.filter(({ isTied }) => isTied), ...proofs.filter(({ isTied }) => !isTied).slice(0, MOST_UNTRUSTED)];
}
