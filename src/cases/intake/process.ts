import { spawn } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import pLimit from "p-limit";
import { type ErrorCode, Fault } from "../../base/errors.js";
import type { Actor } from "../../store/audit.js";
import { MAIN } from "../worker-pool.js";
import type { RunIntake } from "./operations.js";

const AT_ONCE = 2;
const MAX_WAITING = 32;

export interface IntakeRequest {
  actor: Actor;
  kind: Parameters<RunIntake>[1];
  input: unknown;
}

async function inChild(request: IntakeRequest, signal: AbortSignal): Promise<unknown> {
  const child = spawn(process.execPath, [MAIN, "intake", "--json"], { stdio: ["pipe", "pipe", "ignore"], signal });
  child.stdin.on("error", () => undefined).end(JSON.stringify(request));
  const [output] = await Promise.all([text(child.stdout), once(child, "close")]);
  if (!output.endsWith("}\n"))
    throw new Fault(
      "input_malformed",
      "The process that read the file died, most likely out of memory. Split the file.",
    );
  const { result, error } = JSON.parse(output) as { result?: unknown; error?: { code: ErrorCode; message: string } };
  if (error) throw new Fault(error.code, error.message);
  return result;
}

/** The server's side: each intake operation in a process of its own, a few at a time. */
export function intakeProcessRunner(signal: AbortSignal): RunIntake {
  const limit = pLimit(AT_ONCE);
  const run = async (actor: Actor, kind: IntakeRequest["kind"], input: unknown): Promise<unknown> => {
    if (limit.pendingCount >= MAX_WAITING)
      throw new Fault("queue_full", "Too many files are being read. Send this one again in a minute.");
    return limit(() => inChild({ actor: { name: actor.name, via: actor.via }, kind, input }, signal));
  };
  return run as RunIntake;
}
