import { spawn } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import pLimit from "p-limit";
import { type ErrorCode, Fault } from "../base/errors.js";
import type { IntakeContext } from "../cases/intake/context.js";
import type { IntakeInput, IntakeOutput, RunIntake } from "../cases/intake/operations.js";
import { MAIN } from "../cases/worker-pool.js";
import type { Actor } from "../store/audit.js";
import type { App } from "./app.js";
import type { Context } from "./command.js";

const AT_ONCE = 2;
const MAX_WAITING = 32;

interface IntakeRequest {
  actor: Actor;
  kind: Parameters<RunIntake>[1];
  input: unknown;
}

export async function intakeContextOf(app: App): Promise<IntakeContext> {
  return {
    actor: app.actor,
    signal: app.signal,
    releases: app.releases("offline"),
    caseStore: await app.caseStore(),
    loadBundle: async (intake, upload) => (await import("../bundle/home/load.js")).loadUploadedBundle(intake, upload),
    async withSandboxes(subject, work) {
      let result: Awaited<ReturnType<typeof work>> | undefined;
      // Kept out of the job's stored result, since it is a whole tree.
      await app.job("intake", subject, async ({ sandboxes }) => {
        result = await work(sandboxes);
      });
      return result as Awaited<ReturnType<typeof work>>;
    },
  };
}

/** Runs an intake operation in this process. Its code is loaded only now, so that other commands start without it. */
export async function runIntake<K extends IntakeRequest["kind"]>(
  app: App,
  kind: K,
  input: IntakeInput<K>,
  more: Partial<IntakeContext> = {},
): Promise<IntakeOutput<K>> {
  const { INTAKE_OPERATIONS } = await import("../cases/intake/operations.js");
  return (await INTAKE_OPERATIONS[kind](
    { ...(await intakeContextOf(app)), ...more },
    input as never,
  )) as IntakeOutput<K>;
}

/** The child's side: one order on standard input, and its result on standard output. */
export async function answerIntakeRequest({ app, terminal }: Context): Promise<number> {
  const { actor, kind, input } = JSON.parse(await text(process.stdin)) as IntakeRequest;
  terminal.result({ result: await runIntake(app, kind, input as never, { actor }) }, []);
  return 0;
}

async function inChild(order: IntakeRequest, signal: AbortSignal): Promise<unknown> {
  const child = spawn(process.execPath, [MAIN, "intake", "--json"], { stdio: ["pipe", "pipe", "ignore"], signal });
  child.stdin.on("error", () => undefined).end(JSON.stringify(order));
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
