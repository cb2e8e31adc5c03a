import { packageKey } from "../advisories/advisory.js";
import { sha256 } from "../base/hash.js";
import type { StoredPackages } from "../ecosystems/component.js";
import type { Outline, Project } from "../ecosystems/ecosystem.js";
import { distinct } from "../ecosystems/locked.js";
import { type PackageOrder, type Requirement, type Runtime, requirementSchema, withRole } from "../ecosystems/order.js";
import type { Miss } from "../ecosystems/package-index.js";
import type { AffectedPackages } from "./upgrade.js";

const idOf = (value: unknown): string => sha256(JSON.stringify(value)).slice(0, 16);

/** The id under which a site records that a file, or a package with no version, has been requested. */
export const missId = (
  ecosystem: string,
  { name, version }: Pick<Miss, "name" | "version">,
  filename?: string,
): string => idOf([ecosystem, packageKey(ecosystem, name), version ?? "", ecosystem === "Maven" ? filename : ""]);

/** The id under which a site records that an order was answered with its private names included. */
const wholeId = (id: string): string => idOf([id, "whole"]);

export interface OrderParts {
  project: Project;
  outline: Outline;
  runtime: Runtime;
  ownImage: boolean;
  flaw: AffectedPackages;
  missed: Miss[];
}

/** All that a project needs, with the names in it that may be the team's own. */
export function orderFor(
  storedPackages: StoredPackages,
  parts: OrderParts,
): { order: PackageOrder; private: string[] } {
  const { project, outline, runtime, flaw, missed } = parts;
  const { ecosystem, name: manager } = project.manager;
  const requirements = outline.requirements.filter((each) => requirementSchema.safeParse(each).success);
  const upgrades = flaw.filter((each) => each.ecosystem === ecosystem);
  const isListed = ({ name, version }: Miss): boolean =>
    requirements.some(
      (each) =>
        packageKey(ecosystem, each.name) === packageKey(ecosystem, name) && (version ?? each.version) === each.version,
    );
  const id = idOf([ecosystem, manager, runtime, requirements, upgrades]);
  // A listed requirement is not also named as missing, unless a bundle has answered this order without it.
  const isNew = (miss: Miss): boolean => ecosystem === "Maven" || !isListed(miss) || storedPackages.isAnswered(id);
  const missing = missed
    .filter((miss) => !storedPackages.isAnswered(missId(ecosystem, miss, miss.filename)) && isNew(miss))
    .map(
      ({ name, version, filename }): Requirement => ({
        role: "missing",
        name,
        version,
        with: ecosystem === "Maven" && filename ? [filename] : undefined,
      }),
    )
    .filter((each) => requirementSchema.safeParse(each).success);
  const order: PackageOrder = {
    ids: [id],
    ecosystem,
    manager,
    runtime,
    own_image: parts.ownImage || undefined,
    upgrades,
    requirements: [...requirements, ...distinct(missing)],
  };
  const exclusions = requirements
    .flatMap((each) => each.with ?? [])
    .flatMap((detail) => /^exclusion (.+)/.exec(detail)?.[1] ?? []);
  const names = [...order.requirements, ...upgrades].map(({ name }) => name);
  return { order, private: distinct([...names, ...exclusions]).filter(outline.mayBePrivate) };
}

export function withoutNames(
  order: PackageOrder,
  isWithheld: (name: string) => boolean,
): { order: PackageOrder; withheld: string[] } {
  const requirements = order.requirements
    .filter((each) => !isWithheld(each.name) && !(each.for && isWithheld(each.for)))
    .map((each) => ({
      ...each,
      with: each.with?.filter((detail) => !(detail.startsWith("exclusion ") && isWithheld(detail.slice(10)))),
    }));
  const withheld = distinct(order.requirements.map(({ name }) => name)).filter(isWithheld);
  const upgrades = order.upgrades.filter(({ name }) => !isWithheld(name));
  return { order: { ...order, withheld: withheld.length || undefined, upgrades, requirements }, withheld };
}

const missIdsOf = (order: PackageOrder): string[] =>
  withRole(order, "missing").map(({ name, version, with: [filename] = [] }) =>
    missId(order.ecosystem, { name, version }, filename),
  );

/** The ids that a bundle records as answered when it fulfils this order. */
export const marksOf = (order: PackageOrder): string[] => [
  ...order.ids,
  ...(order.withheld ? [] : order.ids.map(wholeId)),
  ...missIdsOf(order),
];

/** Whether some part of this order has not been answered by any bundle yet. */
export const isOpen = (storedPackages: StoredPackages, order: PackageOrder): boolean =>
  !marksOf(order).every((mark) => storedPackages.isAnswered(mark));
