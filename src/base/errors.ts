/** Every error code, with the exit status it gives: 1 is "no", 2 is the caller's input, 3 is "could not decide". */
const EXIT_STATUS = {
  bundle_refused: 1,
  usage: 2,
  task_malformed: 2,
  patch_malformed: 2,
  model_malformed: 2,
  model_unknown: 2,
  request_invalid: 2,
  input_malformed: 2,
  not_found: 2,
  conflict: 2,
  forbidden: 2,
  task_unsound: 3,
  task_flaky: 3,
  not_set_up: 3,
  engine_failed: 3,
  model_failed: 3,
  model_unavailable: 3,
  queue_full: 3,
  context_overflow: 3,
  connection_refused_by_guard: 3,
  download_failed: 3,
  hash_mismatch: 3,
  store_failed: 3,
  program_failed: 3,
  internal: 3,
} as const;

export type ErrorCode = keyof typeof EXIT_STATUS;

/** A failure that we can explain: what happened, to what, and what to do next. */
export class Fault extends Error {
  constructor(
    readonly code: ErrorCode,
    message: string,
    options?: ErrorOptions,
  ) {
    super(message, options);
  }

  get exitStatus(): 1 | 2 | 3 {
    return EXIT_STATUS[this.code];
  }
}

export function messageOf(error: unknown): string {
  if (error instanceof AggregateError && error.errors.length > 0) return messageOf(error.errors[0]);
  return error instanceof Error ? error.message : String(error);
}

/** The `code` that Node and its libraries put on errors, such as ENOENT. */
export function systemCode(error: unknown): string | undefined {
  return error instanceof Error && "code" in error && typeof error.code === "string" ? error.code : undefined;
}

export function isFault(error: unknown, ...codes: ErrorCode[]): error is Fault {
  return error instanceof Fault && codes.includes(error.code);
}

/** SQLITE_IOERR_SHMSIZE comes when there is no room for the index of the write-ahead log. */
export function isDiskFull(error: unknown): boolean {
  return ["ENOSPC", "EDQUOT", "SQLITE_FULL", "SQLITE_IOERR_SHMSIZE"].includes(systemCode(error) ?? "");
}

export function asFault(error: unknown): Fault {
  if (error instanceof Fault) return error;
  if (isDiskFull(error)) {
    return new Fault("store_failed", `The disk is full (${messageOf(error)}). Free some space and run it again.`, {
      cause: error,
    });
  }
  return new Fault("internal", messageOf(error), { cause: error });
}

/** Why a file could not be read, in words that need no errno table. */
export function fileProblem(error: unknown): string {
  const known: Record<string, string> = {
    ENOENT: "it does not exist",
    ENOTDIR: "it does not exist",
    EISDIR: "it is a folder, not a file",
    EACCES: "permission denied",
    EEXIST: "it already exists",
  };
  return known[systemCode(error) ?? ""] ?? messageOf(error);
}
