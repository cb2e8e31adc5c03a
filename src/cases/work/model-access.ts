import type { Model } from "../../model/model.js";
import type { Note } from "./timeline.js";

export interface CaseModel {
  model: Model;
  /** Of the weights. Null behind another server, where we cannot see them. */
  sha256: string | null;
}

/** How one run of a case asks the model, and keeps what was said. */
export interface ModelAccess {
  /** The same model each time, or why there is none. */
  open(): Promise<CaseModel | string>;
  seed: number;
  signal: AbortSignal;
  note: Note;
  record(event: object): void;
}
