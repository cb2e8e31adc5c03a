import type { Component } from "../../ecosystems/component.js";
import type { Copy } from "./copies.js";

/** One place where the flaw is. A case is fixed when each of its targets is. */
export interface Target {
  name: string;
  component?: Component;
  /** The folder of its code in the source, with its last slash. Undefined for a dependency, which can only be upgraded. */
  folder?: string;
  /** The copies of its code on which a known task's reproducer shows the flaw. */
  copies: Copy[];
  fixedIn: string[];
}
