import { isFault } from "../../base/errors.js";
import type { FileEntry } from "../../base/file-entry.js";
import { fileAt, isText, type Tree } from "../../base/tree.js";
import { type Changes, effective, sameFile } from "../../patch/changes.js";
import type { Sandbox } from "../../sandbox/sandbox.js";
import { snapshot, treeOf } from "../../sandbox/transfer.js";
import type { Brief } from "../../task/task.js";
import { AttemptStopped } from "../conversation.js";
import { prompt, publicInput, shortError } from "../prompts.js";
import type { Attempt, Strategy } from "../strategy.js";
import { useTools } from "./loop.js";
import { type AgentWorkspace, COMMAND_SECONDS, carryOut, readCall, TOOLS, workspaceIn } from "./tools.js";

/** What the model did to editable text files. Build products, and whatever else is in the sandbox, stay there. */
async function editsIn(sandbox: Sandbox, task: Brief, built: Tree): Promise<Changes> {
  await sandbox.run({ script: "chmod -R u+rX /src /tmp", seconds: COMMAND_SECONDS });
  // The tree could be read before the model's commands, so one that is now past the limits is their doing.
  const saved = await snapshot(sandbox).catch((error: unknown) => {
    const limit = isFault(error, "engine_failed") && error.cause;
    throw limit === "output" || limit === "memory" || limit === "disk" ? new AttemptStopped("sandbox_lost") : error;
  });
  const now = await treeOf(saved).catch(() => Promise.reject(new AttemptStopped("sandbox_lost")));
  const changes = new Map<string, FileEntry | null>();
  for (const path of new Set([...task.source.keys(), ...now.keys()])) {
    const entry = fileAt(now, path);
    const isProduct = !task.source.has(path) && built.has(path);
    if (!task.isEditable(path) || isProduct || sameFile(entry, fileAt(built, path))) continue;
    if (!entry || isText(entry.bytes)) changes.set(path, entry ?? null);
  }
  return effective(task.source, changes);
}

function converse(
  { conversation, submit }: Attempt,
  workspace: AgentWorkspace,
  edits: () => Promise<Changes>,
): Promise<void> {
  return useTools(conversation, TOOLS, async (call) => {
    const action = readCall(call);
    if (typeof action === "string") return { output: action };
    if (action.name !== "submit") return { output: await carryOut(workspace, action) };
    const changes = await edits();
    if (changes.size === 0) return { unchanged: true };
    const { problem } = await submit(changes);
    return problem ? { problem } : "done";
  });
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
  };
  conversation.tell({ role: "system", content: prompt("agent-system") });
  conversation.tell({ role: "user", content: prompt("agent-task", { ...facts, ...commands }) });

  const { sandbox, built } = await attempt.openWorkspace();
  const workspace = workspaceIn(sandbox, conversation, task.isEditable);
  const builtTree = await treeOf(built);
  const edits = (): Promise<Changes> => editsIn(sandbox, task, builtTree);
  try {
    await converse(attempt, workspace, edits);
  } catch (error) {
    // Edits that the model did not submit still count as its candidate.
    const left = error instanceof AttemptStopped && error.reason !== "sandbox_lost" ? await edits() : undefined;
    if (left?.size) await attempt.submit(left);
    throw error;
  } finally {
    await sandbox.destroy();
  }
}

export const agent: Strategy = { budget: { turns: 30, tokens: 16_384, seconds: 1800 }, run };
