import { file, type Tree, within } from "../../../base/tree.js";
import type { Depot, Package } from "../../component.js";
import { textAt } from "../draft.js";
import { filesOf } from "../identify.js";
import { headersOf } from "./metadata.js";
import { allows, PYTHON_VERSION, suitsTag } from "./platform.js";
import { keyOf, type Requirement, requirementIn } from "./requirement.js";

/** A release as it would lie in site-packages. */
export interface Distribution {
  name: string;
  version: string;
  requires: Requirement[];
  /** Absent when the image could not load it. */
  files?: Tree;
}

const NOT_SHIPPED = /^(tests?|testing|docs?|examples?|benchmarks?)\//;
const find = (tree: Tree, pattern: RegExp): string | undefined => [...tree.keys()].find((path) => pattern.test(path));

export function describedBy(metadata: string): Distribution {
  const headers = headersOf(metadata);
  const requires = headers("Requires-Dist").flatMap((line) => requirementIn(line));
  return { name: headers("Name")[0] ?? "", version: headers("Version")[0] ?? "", requires };
}

function wheelFiles(whole: Tree, record: string): Tree | undefined {
  if (!headersOf(textAt(whole, `${record}/WHEEL`) ?? "")("Tag").some(suitsTag)) return undefined;
  const moved = [...whole].map(([path, entry]) => [path.replace(/^[^/]+\.data\/(pure|plat)lib\//, ""), entry] as const);
  const isForeign = (path: string): boolean =>
    /^[^/]+\.(data|dist-info)\//.test(path) && !path.startsWith(`${record}/`);
  return new Map(moved.filter(([path]) => !isForeign(path)));
}

/** setuptools long kept an sdist's requirements out of PKG-INFO, in sections headed [extra:marker]. */
function eggRequires(text: string): Requirement[] {
  return text.split(/^(?=\[)/m).flatMap((section) => {
    const [, extra, marker] = /^\[([^:\]]*):?(.*)\]/.exec(section) ?? [];
    const condition = [extra && `extra == "${extra}"`, marker && `(${marker})`].filter(Boolean).join(" and ");
    return section.split("\n").flatMap((line) => requirementIn(`${line.trim()};${condition}`));
  });
}

/** An sdist's modules, if they need no building. */
function sdistFiles(whole: Tree, { name, version }: Distribution, egg: string | undefined): Tree | undefined {
  if ([...whole.keys()].some((path) => /\.(c|cc|cpp|pyx|rs|f90)$/.test(path) && !NOT_SHIPPED.test(path)))
    return undefined;
  const module = keyOf(name).replaceAll("-", "_");
  const listed = textAt(whole, `${egg}/top_level.txt`)?.toLowerCase().match(/\w+/g);
  const tops = listed ?? [module, module.replace(/^py(thon_)?/, "")];
  for (const root of [within("src", whole), within("lib3", whole), within("lib", whole), whole]) {
    const own = [...root].filter(([path]) => tops.includes(/^(\w+)(\/|\.py$)/.exec(path)?.[1]?.toLowerCase() ?? ""));
    if (own.some(([path]) => path.endsWith(".py")))
      return new Map([...own, [`${module}-${version}.dist-info/METADATA`, whole.get("PKG-INFO") ?? file("")]]);
  }
  return undefined;
}

async function distributionOf(release: Package, depot: Depot): Promise<Distribution> {
  const whole = await filesOf(release, await depot.read(release));
  const record = find(whole, /^[^/]+\.dist-info\/METADATA$/)?.split("/")[0];
  const metadata = textAt(whole, record ? `${record}/METADATA` : "PKG-INFO") ?? "";
  const described = describedBy(metadata);
  const egg = find(whole, /^((src|lib3?)\/)?[^/]+\.egg-info\/PKG-INFO$/)?.replace(/\/PKG-INFO$/, "");
  if (!record && described.requires.length === 0)
    described.requires = eggRequires(textAt(whole, `${egg}/requires.txt`) ?? "");
  const files = record ? wheelFiles(whole, record) : sdistFiles(whole, described, egg);
  if (!files || !allows(headersOf(metadata)("Requires-Python")[0] ?? "", PYTHON_VERSION)) return described;
  // Top-level strays such as a README or tests/ would collide with those of other packages.
  const isOwn = (path: string): boolean =>
    !NOT_SHIPPED.test(path) && /\/|\.(py|so)$/.test(path) && !/^(site|user)customize\b/.test(path);
  return { ...described, files: new Map([...files].filter(([path, { kind }]) => kind === "file" && isOwn(path))) };
}

/** The first of these releases that the image can load, or else the first. */
export async function firstUsable(releases: Package[], depot: Depot): Promise<Distribution | undefined> {
  let first: Distribution | undefined;
  for (const release of releases) {
    const distribution = await distributionOf(release, depot);
    if (distribution.files) return distribution;
    first ??= distribution;
  }
  return first;
}
