import type { Entry, Tree } from "../../base/tree.js";
import type { Changes } from "../../patch/changes.js";
import type { Component, Depot, Package } from "../component.js";

export interface Placed {
  ecosystem: string;
  name: string;
  version: string;
  folder: string;
}

export interface Laid {
  missing: string[];
  placed: Placed[];
}

export interface Installed extends Laid {
  tree: Tree;
}

export type Upgraded = { changes: Changes; notes: string[] } | { refusal: string };

/** A copy of a tree that is being changed. */
export type Draft = Map<string, Entry>;

/** What an upgrade is asked to do. */
export interface Move {
  component: Component;
  release: Package;
  depot: Depot;
}

/** Ends an upgrade from any depth. `upgrade` returns its message, and never lets it out. */
export class Refusal extends Error {}

export function connected(file: string, command: string): Refusal {
  return new Refusal(
    `${file} cannot be rewritten offline. Run \`${command}\` on a connected machine, and bring in the changed files.`,
  );
}

export function toSupply({ name, version }: Package, wanted: Iterable<string>): Refusal {
  const list = [...new Set(wanted)].sort().join(", ");
  return new Refusal(`${name} ${version} needs releases that have not been carried in. Supply: ${list}.`);
}
