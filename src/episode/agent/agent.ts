import { type FileEntry, fileAt, isText, type Tree } from "../../base/tree.js";
import { type Changes, effective, sameFile } from "../../patch/changes.js";
import type { Sandbox } from "../../sandbox/sandbox.js";
import { snapshot, treeOf } from "../../sandbox/transfer.js";
import type { Brief } from "../../task/task.js";
import { Stop } from "../conversation.js";
import { prompt, publicInput, shortError } from "../prompts.js";
import type { Attempt, Strategy } from "../strategy.js";
import { carryOut, readCall, TOOLS, type Workspace } from "./tools.js";

const REPLY_TOKENS = 4096;
const COMMAND_SECONDS = 300;
const MAX_REPEATS = 3;

/** What the model did to editable text files. Build products, and whatever else is in the sandbox, stay there. */
async function editsIn(sandbox: Sandbox, task: Brief, built: Tree): Promise<Changes> {
  await sandbox.run({ script: "chmod -R u+rX /src /tmp", seconds: COMMAND_SECONDS });
  const now = await treeOf(await snapshot(sandbox));
  const changes = new Map<string, FileEntry | null>();
  for (const path of new Set([...task.source.keys(), ...now.keys()])) {
    const entry = fileAt(now, path);
    const isProduct = !task.source.has(path) && built.has(path);
    if (!task.isEditable(path) || isProduct || sameFile(entry, fileAt(built, path))) continue;
    if (!entry || isText(entry.bytes)) changes.set(path, entry ?? null);
  }
  return effective(task.source, changes);
}

async function converse(
  { conversation, submit }: Attempt,
  workspace: Workspace,
  edits: () => Promise<Changes>,
): Promise<void> {
  let [previous, repeats] = ["", 0];
  while (repeats < MAX_REPEATS) {
    const { calls } = await conversation.ask({ tools: TOOLS, maxTokens: REPLY_TOKENS }, { repeating: repeats > 0 });
    const asked = JSON.stringify(calls.map((call) => [call.name, call.arguments]));
    [previous, repeats] = [asked, asked === previous ? repeats + 1 : 0];
    if (calls.length === 0) conversation.tell({ role: "user", content: prompt("agent-result", { silent: true }) });

    for (const call of calls) {
      const action = readCall(call);
      let facts: Record<string, unknown>;
      if (typeof action === "string") facts = { output: action };
      else if (action.name !== "submit") facts = { output: await carryOut(workspace, action) };
      else {
        const changes = await edits();
        const { problem } = changes.size > 0 ? await submit(changes) : { problem: undefined };
        if (changes.size > 0 && !problem) return;
        facts = problem ? { problem } : { unchanged: true };
      }
      conversation.tell({
        role: "tool",
        callId: call.id,
        content: prompt("agent-result", { ...facts, repeated: repeats > 0 }),
      });
    }
  }
  throw new Stop("repeating");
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
  const workspace: Workspace = {
    isEditable: task.isEditable,
    async run(command) {
      const outcome = await sandbox.run({
        ...command,
        seconds: Math.min(COMMAND_SECONDS, conversation.secondsLeft + 1),
      });
      if (outcome.stopped === "tampering") throw new Stop("sandbox_lost");
      return outcome;
    },
  };
  const builtTree = await treeOf(built);
  const edits = (): Promise<Changes> => editsIn(sandbox, task, builtTree);
  try {
    await converse(attempt, workspace, edits);
  } catch (error) {
    // Edits that the model never got round to submitting still count as its candidate.
    const left = error instanceof Stop && error.reason !== "sandbox_lost" ? await edits() : undefined;
    if (left?.size) await attempt.submit(left);
    throw error;
  } finally {
    await sandbox.destroy();
  }
}

export const agent: Strategy = { budget: { turns: 30, tokens: 16_384, seconds: 1800 }, run };
