import { packageKey } from "../../advisories/advisory.js";
import { quote } from "../../sandbox/transfer.js";
import type { Gathering } from "../ecosystem.js";
import { distinct } from "../locked.js";
import { type PackageOrder, type Requirement, withRole } from "../order.js";
import { planMoves, viewFor } from "../plan.js";
import { graphOf, pinOf, withVirtualEnvironment } from "./common.js";
import { filesOf, isWheel, metadataOf, releaseOf } from "./registry.js";

/** It builds a source release too, so that what the build needs is fetched. */
const PIP_FETCH = "python -m pip wheel --wheel-dir /tmp/wheels";
const UV_FETCH = "uv pip install --target /tmp/target";

const textOf = ({ name, version = "" }: Requirement): string => name + version;

/** Each tool chooses among a release's files in its own way, so the one that will install them chooses here. */
async function fetchLocked(order: PackageOrder, { index, run }: Gathering, fetch: string): Promise<void> {
  const locked = withRole(order, "locked").map(({ name, version = "" }) => ({ name, version }));
  const versionsOf = (name: string): number =>
    locked.filter((each) => packageKey("PyPI", each.name) === packageKey("PyPI", name)).length;
  const withWheels: string[] = [];
  const fromSource: string[] = [];
  const forOtherPythons: string[] = [];
  await Promise.all(locked.map(({ name }) => index.releases(name)));
  for (const { name, version } of locked) {
    const release = await releaseOf(index, name, version);
    if (!release) index.miss({ name, version, filename: `${name}-${version}` });
    const files = release ? filesOf(release) : [];
    const pin = quote(`${name}==${version}`);
    // Of several locked versions, all but one are for other Pythons, and are not worth building.
    if (versionsOf(name) > 1) forOtherPythons.push(pin);
    else if (files.some(({ filename }) => /(-any|linux.*)\.whl$/.test(filename))) withWheels.push(pin);
    else if (files.some((file) => !isWheel(file))) fromSource.push(pin);
  }
  const oneByOne = (pins: string[], flags = ""): string =>
    `for pin in ${pins.join(" ")}; do ${fetch} --no-deps ${flags} "$pin"; done`;
  const together =
    withWheels.length > 0 ? `${fetch} --no-deps ${withWheels.join(" ")} || ${oneByOne(withWheels)}` : "true";
  await run(
    "the locked packages",
    withVirtualEnvironment(
      `{ ${together}; ${oneByOne(fromSource)}; ${oneByOne(forOtherPythons, "--only-binary :all:")}; true; }`,
    ),
  );
  // Writing a lockfile takes the requirements of every package in it, whatever its platform.
  for (const { name, version } of locked) {
    const release = await releaseOf(index, name, version);
    const [first] = release ? filesOf(release) : [];
    if (release && first && (await metadataOf(index, name, release)) === undefined)
      await index.find({ name, version: release.version, filename: first.filename });
  }
}

export async function gatherPypi(order: PackageOrder, gathering: Gathering): Promise<void> {
  const { index, run, goals, rehearse } = gathering;
  const fetch = order.manager === "uv" ? UV_FETCH : PIP_FETCH;
  const fetchWithDependencies = (texts: string[]): Promise<void> =>
    run(texts.join(", "), withVirtualEnvironment(`${fetch} -- ${texts.map(quote).join(" ")}`));
  await fetchLocked(order, gathering, fetch);

  const partsOf = (requirements: Requirement[]): string[][] =>
    distinct(requirements.map(({ module }) => module)).map((part) =>
      requirements.filter(({ module }) => module === part).map(textOf),
    );
  for (const texts of partsOf(withRole(order, "tool"))) await fetchWithDependencies(texts);
  for (const { name, version } of withRole(order, "missing"))
    await fetchWithDependencies([version ? `${name}==${version}` : name]);
  for (const texts of partsOf(withRole(order, "wanted")))
    await rehearse(
      { "requirements.txt": `${texts.join("\n")}\n` },
      withVirtualEnvironment(`${PIP_FETCH} -r requirements.txt`),
    );

  const done = new Set<string>();
  for (const goal of await goals(withRole(order, "locked").map(({ name, version = "" }) => ({ name, version })))) {
    const { moves } = await planMoves(graphOf(index), goal);
    index.view = viewFor("PyPI", goal, moves);
    for (const pin of moves.map(pinOf).filter((each) => !done.has(each))) await fetchWithDependencies([pin]);
    for (const move of moves) done.add(pinOf(move));
    index.view = undefined;
  }
}
