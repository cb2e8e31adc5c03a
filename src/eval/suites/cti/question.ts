import type { Origin } from "../../suite.js";
import type { Actors, Formula } from "./formulas.js";

/** A row of a file: a question, or why it is none. */
export type Row = { id: string; kind: string } & (
  | { text: string; truth: string; formula: Formula; actors?: Actors; origin?: Origin; advisories?: string[] }
  | { problem: string }
);
