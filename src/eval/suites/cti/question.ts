import type { TaskOrigin } from "../../suite.js";
import type { Actors, Formula } from "./formulas.js";

/** A row of a file: a question, or why the row cannot be used. */
export type QuestionRow = { id: string; kind: string } & (
  | { text: string; truth: string; formula: Formula; actors?: Actors; origin?: TaskOrigin; advisories?: string[] }
  | { problem: string }
);
