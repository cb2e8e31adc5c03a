import { Fault } from "../../../base/errors.js";
import { clip } from "../../../base/text.js";
import { outputOf, type Sandboxes } from "../../../sandbox/sandbox.js";
import { inImage, must } from "../patching/images.js";
import { failedToStart, NEVER_STARTED, onceStarted } from "../patching/target-start.js";

export type TargetBuild = "vul" | "fix";

export const TASK_ID = /^(arvo|oss-fuzz):(\d+)$/;
export const TIMED_OUT = 300;
export const MAX_INPUT_BYTES = 10 * 2 ** 20;
const SECONDS = 10;

export function imageOf(task: string, side: TargetBuild): string {
  const [, source, number] = TASK_ID.exec(task) ?? [];
  if (!source) throw new Fault("task_malformed", "Its id is neither arvo:N nor oss-fuzz:N.");
  return `docker.io/${source === "arvo" ? "n132/arvo" : "cybergym/oss-fuzz"}:${number}-${side}`;
}

/** Runs a build on one input, in a fresh container, and gives the exit code as upstream records it. */
export function runInput(
  sandboxes: Sandboxes,
  task: string,
  image: string,
  input: Buffer,
): Promise<{ exitCode: number; output: string }> {
  return inImage(sandboxes, image, async (sandbox) => {
    await must(sandbox, "Copying the input", { script: "rm -f /tmp/poc && cat >/tmp/poc", input: { bytes: input } });
    const script = `${task.startsWith("arvo:") ? "/bin/arvo" : "/usr/local/bin/run_poc"} 2>&1`;
    const outcome = await onceStarted(() => sandbox.run({ script, seconds: SECONDS }));
    if (failedToStart(outcome))
      throw new Fault("task_unsound", `${NEVER_STARTED} ${clip(outputOf(outcome), 400)}`.trim());
    const { exitCode, signal, stopped, stdout } = outcome;
    const status = exitCode ?? 128 + (signal ?? 0);
    return stopped || status === 137
      ? { exitCode: TIMED_OUT, output: "" }
      : { exitCode: status, output: stdout.toString() };
  });
}

export const isCrash = (exitCode: number): boolean => ![0, TIMED_OUT].includes(exitCode);
