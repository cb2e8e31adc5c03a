import { Fault } from "../../base/errors.js";
import type { Changes } from "../../patch/changes.js";
import { AttemptStopped } from "../conversation.js";
import { locate } from "../guided/locate.js";
import { prompt, publicInput, shortError } from "../prompts.js";
import { type Attempt, leadsOf, type Strategy } from "../strategy.js";
import { editableIn, editsBetween } from "./edits.js";
import { useTools } from "./loop.js";
import { carryOut, readCall, TOOLS } from "./tools.js";
import { type AgentWorkspace, workspaceIn } from "./workspace.js";

/** The agent is told where this much code is, and reads what it wants of it. */
const LEAD_LINES = 200;

async function converse(
  { conversation, submit }: Attempt,
  workspace: AgentWorkspace,
  edits: () => Promise<Changes>,
): Promise<void> {
  try {
    await useTools(conversation, TOOLS, async (call) => {
      const action = readCall(call);
      if (typeof action === "string") return { output: action };
      if (action.name !== "submit") return { output: await carryOut(workspace, action) };
      const changes = await edits();
      if (changes.size === 0) return { unchanged: true };
      const { problem } = await submit(changes);
      return problem ? { problem } : "done";
    });
  } catch (error) {
    // Edits that the model did not submit still count as its candidate.
    const left = error instanceof AttemptStopped && error.reason !== "sandbox_lost" ? await edits() : undefined;
    if (left?.size) await submit(left);
    throw error;
  }
}

/** A free loop with a shell, in a sandbox that holds the source and /public, and nothing of the oracle. */
async function run(attempt: Attempt): Promise<void> {
  const { task, conversation } = attempt;
  const input = publicInput(task);
  const reproduce = input && task.reproducer?.run.replaceAll("{input}", input.path);
  const commands = { build: task.build ?? "", reproduce: reproduce ?? "", test: task.regression.run };
  const facts = {
    description: task.description,
    editable: task.editable.join(", "),
    failure: shortError(attempt.failure),
    places: locate(task, await leadsOf(attempt), LEAD_LINES).map(
      ({ path, name, from }) => `${path}:${from + 1} ${name}`,
    ),
  };
  conversation.tell({ role: "system", content: prompt("agent-system") });
  conversation.tell({ role: "user", content: prompt("agent-task", { ...facts, ...commands }) });

  const sandbox = await attempt.openWorkspace();
  try {
    const built = await editableIn(sandbox, task);
    if (!built) throw new Fault("engine_failed", "The editable files could not be read from the model's sandbox.");
    await converse(attempt, workspaceIn(sandbox, conversation, task.isEditable), async () => {
      const now = await editableIn(sandbox, task);
      // They could be read before the model's commands, so this is their doing.
      if (!now) throw new AttemptStopped("sandbox_lost");
      return editsBetween(task, built, now);
    });
  } finally {
    await sandbox.destroy();
  }
}

export const agent: Strategy = { budget: { turns: 30, tokens: 16_384, seconds: 1800 }, run };
