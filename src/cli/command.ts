import { InvalidArgumentError } from "commander";
import { z } from "zod";
import { Fault } from "../base/errors.js";
import type { Prompter } from "../setup/packages.js";
import { undecided } from "../verifier/verdict.js";
import type { App } from "./app.js";
import type { Line, Terminal } from "./terminal.js";

/** What a command works with. It returns its exit status. */
export interface Context {
  app: App;
  terminal: Terminal;
}

/** The fields that a command's JSON promises even when it fails, and an exit status other than the fault's own. */
export type OnFault = (fault: Fault) => { fields: object; status?: number };

/**
 * With `endsBySignal`, a signal is the command's ordinary end, and not an interruption. A `homeless` command leaves
 * `app` alone, so that root can run it without making files in the service's home.
 */
export type RunCommand = (
  command: (context: Context & { signal: AbortSignal }) => Promise<number>,
  onFault?: OnFault,
  manner?: { endsBySignal?: boolean; homeless?: boolean },
) => Promise<void>;

/** Lets slow work report progress and ask questions at the terminal. */
export function prompterOf({ app, terminal }: Context, yes = false): Prompter {
  return {
    signal: app.signal,
    say(step) {
      app.log.info(step);
      terminal.progress(`  ${step}`);
    },
    confirm: async (question) => yes || app.env.CI === "true" || terminal.confirm(question, app.signal),
  };
}

/** Reports a failure of ours as an inconclusive verdict. Bad input gets no verdict. */
export function asInconclusive(fields: object = {}): OnFault {
  return (fault) => ({ fields: fault.exitStatus === 3 ? { ...undecided(fault.message), checks: [], ...fields } : {} });
}

export function numberBetween(min: number, max: number, kind: "whole" | "any" = "whole"): (text: string) => number {
  return (text) => {
    const value = text.trim() === "" ? Number.NaN : Number(text);
    if (value >= min && value <= max && (kind === "any" || Number.isInteger(value))) return value;
    throw new InvalidArgumentError(`It must be a ${kind === "whole" ? "whole " : ""}number from ${min} to ${max}.`);
  };
}

/** A command that makes one value and shows it. */
export function showing<T>(
  make: (context: Context) => T | Promise<T>,
  lines: (value: T) => Line[],
): (context: Context) => Promise<number> {
  return async (context) => {
    const value = await make(context);
    context.terminal.result(value, lines(value));
    return 0;
  };
}

export function parsed<T>(schema: z.ZodType<T>, options: unknown): T {
  const result = schema.safeParse(options);
  if (result.success) return result.data;
  throw new Fault(
    "usage",
    result.error.issues.map(({ path, message }) => `${z.core.toDotPath(path)}: ${message}.`).join(" "),
  );
}

export const uploadOf = (path: string): { path: string; name: string } => ({ path, name: path });
