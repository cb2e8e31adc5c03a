import type { RequestPriority } from "../model/serving/queue.js";
import type { ServiceStatus } from "../model/serving/service.js";
import type { CommonRequestFields } from "./openai/request.js";

export interface BackendCall {
  route: "chat/completions" | "completions";
  body: CommonRequestFields;
  priority: RequestPriority;
  /** Aborts when the client goes away. */
  signal: AbortSignal;
}

export interface Status extends Omit<ServiceStatus, "state"> {
  /** `none`: the server was started without a model, and none has been chosen since. */
  state: ServiceStatus["state"] | "none";
  owner: string;
  /** The GGUF file, when the model runs here. */
  path?: string;
  slots: { busy: number; total: number };
}

/** What answers behind the API: our own runtime, or another server. */
export interface Backend {
  status(): Promise<Status>;
  /** Whether a request may ask for the model by this name. */
  knows(name: string): boolean;
  /** `ended` settles when the whole answer has been produced, which for a stream is after the response. */
  answer(call: BackendCall): Promise<{ response: Response; ended?: Promise<unknown> }>;
  /** Changes to a model in the model store. */
  use(id: string): Promise<void>;
  close(): Promise<void>;
}
