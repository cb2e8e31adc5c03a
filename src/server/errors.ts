import { SignInFailed } from "../accounts/sessions.js";
import { asFault, type ErrorCode } from "../base/errors.js";
import { QueueFull } from "../model/serving/queue.js";

/** An error as the API gives it. */
export class ApiError extends Error {
  constructor(
    readonly status: number,
    readonly code: string,
    message: string,
    readonly details: { param?: string; headers?: Record<string, string> } = {},
  ) {
    super(message);
  }

  /** OpenAI's shape. */
  get body(): object {
    let type = "invalid_request_error";
    if (this.status === 429) type = "rate_limit_error";
    else if (this.status >= 500) type = "server_error";
    return { error: { message: this.message, type, param: this.details.param ?? null, code: this.code } };
  }

  response(): Response {
    const headers = { "content-type": "application/json", ...this.details.headers };
    return new Response(JSON.stringify(this.body), { status: this.status, headers });
  }
}

const KNOWN: Partial<Record<ErrorCode, [status: number, code: string]>> = {
  usage: [400, "invalid_value"],
  request_invalid: [400, "invalid_value"],
  context_overflow: [400, "context_length_exceeded"],
  model_unknown: [404, "model_not_found"],
  model_malformed: [422, "model_malformed"],
  patch_malformed: [400, "invalid_value"],
  input_malformed: [422, "unreadable_file"],
  task_malformed: [422, "unreadable_file"],
  forbidden: [403, "forbidden"],
  not_found: [404, "not_found"],
  conflict: [409, "conflict"],
  queue_full: [429, "rate_limit_exceeded"],
  not_set_up: [503, "not_set_up"],
  engine_failed: [503, "engine_failed"],
  store_failed: [507, "store_failed"],
  model_failed: [500, "model_failed"],
  model_unavailable: [503, "model_unavailable"],
};

export function asRefusal(error: unknown): ApiError {
  if (error instanceof ApiError) return error;
  if (error instanceof SignInFailed) return new ApiError(401, "sign_in_failed", error.message);
  if (error instanceof QueueFull)
    return new ApiError(429, "rate_limit_exceeded", error.message, {
      headers: { "retry-after": String(error.retrySeconds) },
    });
  const fault = asFault(error);
  const [status, code] = KNOWN[fault.code] ?? [500, "internal_error"];
  const message = code === "internal_error" ? "The server failed. Its log has the cause." : fault.message;
  return new ApiError(status, code, message, status === 503 ? { headers: { "retry-after": "10" } } : {});
}
