import { text } from "node:stream/consumers";
import type { IntakeContext } from "../cases/intake/context.js";
import type { IntakeInput, IntakeOutput } from "../cases/intake/operations.js";
import type { IntakeRequest } from "../cases/intake/process.js";
import type { App } from "./app.js";
import type { Context } from "./command.js";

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

/** The child's side: one request on standard input, and its result on standard output. */
export async function answerIntakeRequest({ app, terminal }: Context): Promise<number> {
  const { actor, kind, input } = JSON.parse(await text(process.stdin)) as IntakeRequest;
  terminal.result({ result: await runIntake(app, kind, input as never, { actor }) }, []);
  return 0;
}
