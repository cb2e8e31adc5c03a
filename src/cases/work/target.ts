import type { Component } from "../../ecosystems/component.js";
import type { Standing } from "../../ecosystems/match.js";
import type { Trial } from "../../proofs/trials.js";
import type { Supplied } from "../shapes.js";
import type { Copy } from "./copies.js";
import type { History } from "./histories.js";

/** One place where the flaw is. A case is fixed when each of its targets is. */
export interface Target {
  name: string;
  component?: Component;
  /** The folder of its code in the source, with its last slash. Undefined for a dependency. */
  folder?: string;
  /** The copies of its code on which a known task's reproducer shows the flaw. */
  copies: Copy[];
  fixedIn: string[];
  /** Upstream's history of the fix. */
  history?: History;
  /** How its trusted proofs fared on the unpatched copy, if they showed the flaw there. */
  trials?: Trial[];
}

/** A place where the flaw may be, and what is known of it. */
export interface Suspect extends Target {
  standing: Standing;
  reason: string;
  /** Why a known reproducer could not be used on it. */
  unproved: string[];
  /** The fix that was found to be there already. */
  clearedBy?: Supplied[];
}
