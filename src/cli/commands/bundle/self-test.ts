import { setTimeout as sleep } from "node:timers/promises";
import { packaged } from "../../../base/files.js";
import { count } from "../../../base/text.js";
import { checkItem } from "../../../eval/check.js";
import { framingOf, loadSuite } from "../../../eval/plan.js";
import type { SuiteTask } from "../../../eval/suite.js";
import { RunningServer } from "../../../model/running-server.js";
import { type DoctorCheck, diagnose, wrong } from "../../../setup/diagnosis.js";
import { chooseModel } from "../../choose-model.js";
import { type Context, prompterOf } from "../../command.js";
import { evalContextOf } from "../eval/options.js";
import { SAMPLE_TASK } from "../setup.js";

const START_SECONDS = 120;

async function verifyFix(context: Context): Promise<string> {
  const { items } = loadSuite(
    "tasks",
    packaged(`appliance/tasks/${SAMPLE_TASK}`),
    framingOf("tasks", { deriveSeconds: 0 }),
  );
  const { status, reason } = await context.app.job("self-test", SAMPLE_TASK, (job) =>
    checkItem(items[0] as SuiteTask, evalContextOf(context, job)),
  );
  return status === "runnable" ? `the fix for ${SAMPLE_TASK} is verified, and an empty patch is not` : wrong(reason);
}

async function askModel(context: Context, served: boolean): Promise<string> {
  const { guard, home, signal } = context.app;
  for (let waited = 0; served && !(await RunningServer.find(guard, home)); waited++) {
    if (waited === START_SECONDS) wrong("The service has not started. See `journalctl -u cofferdam`.");
    await sleep(1000, undefined, { signal });
  }
  const openModel = await chooseModel(context, {});
  const model = await openModel();
  try {
    const prompt = {
      messages: [{ role: "user" as const, content: "Count to ten." }],
      maxTokens: 8,
      temperature: 0,
      seed: 1,
    };
    const { text, usage } = await model.complete(prompt, { signal });
    return text.trim()
      ? `${model.name} wrote ${count(usage.completion, "token")}`
      : wrong(`${model.name} wrote nothing.`);
  } finally {
    await model.close();
  }
}

/** With `served`, the tokens must come from the service itself. */
export async function selfTest(context: Context, served: boolean): Promise<DoctorCheck[]> {
  prompterOf(context).say("running the self-test");
  const hasModel = context.app.modelStore.defaultId() !== undefined;
  return [
    await diagnose("verifier", "missing", "Check the engine.", () => verifyFix(context)),
    await diagnose(
      "model",
      hasModel ? "missing" : "warning",
      "Check the GPU and the memory, or serve with --endpoint or --model none.",
      async () => (hasModel ? askModel(context, served) : wrong("There is no default model.")),
    ),
  ];
}
