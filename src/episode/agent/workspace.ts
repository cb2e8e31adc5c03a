import { untilAborted } from "../../base/abort.js";
import { type Changes, withChanges } from "../../patch/changes.js";
import type { Command, Outcome, Sandbox } from "../../sandbox/sandbox.js";
import { restore, writeTree } from "../../sandbox/transfer.js";
import { startSandbox } from "../../verifier/candidate.js";
import type { Prepared } from "../../verifier/prepare.js";
import { AttemptStopped, type Conversation } from "../conversation.js";

/** Every tool works through this, inside the attempt's sandbox. None touches the host. */
export interface AgentWorkspace {
  run(command: Omit<Command, "seconds">): Promise<Outcome>;
  isEditable(path: string): boolean;
}

export const COMMAND_SECONDS = 300;

export function workspaceIn(
  sandbox: Sandbox,
  conversation: Conversation,
  isEditable: AgentWorkspace["isEditable"],
): AgentWorkspace {
  return {
    isEditable,
    async run(command) {
      const seconds = Math.min(COMMAND_SECONDS, conversation.secondsLeft + 1);
      const outcome = await untilAborted(sandbox.run({ ...command, seconds }), conversation.signal);
      if (outcome.stopped === "tampering") throw new AttemptStopped("sandbox_lost");
      return outcome;
    },
  };
}

/** A sandbox with the built source in it. A project's build is not kept, so it runs again, with `alongside` applied. */
export async function openWorkspace(prepared: Prepared, alongside: Changes): Promise<Sandbox> {
  const { project, source, build, limits } = prepared.task;
  const sandbox = await startSandbox(prepared);
  try {
    if (!project) {
      await restore(sandbox, prepared.snapshot);
      return sandbox;
    }
    await writeTree(sandbox, withChanges(source, alongside));
    // It may fail: an upgrade that breaks the build is what the model is there to mend.
    await sandbox.run({ script: build ?? "true", seconds: limits.build_seconds });
    return {
      destroy: () => sandbox.destroy(),
      feed: (job) => sandbox.feed(job),
      run: (command) => sandbox.run({ ...command, script: `${project.enter}\ncd /src\n${command.script}` }),
    };
  } catch (error) {
    await sandbox.destroy();
    throw error;
  }
}
