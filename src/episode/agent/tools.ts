import { posix } from "node:path";
import { z } from "zod";
import { clip } from "../../base/text.js";
import { file } from "../../base/tree.js";
import type { Tool, ToolCall } from "../../model/model.js";
import { describeEnd, type Outcome, outputOf, succeeded } from "../../sandbox/sandbox.js";
import { quote } from "../../sandbox/transfer.js";
import { findLines, linesOf, replaceLines } from "../edit.js";
import { describeSymbol } from "./symbols.js";
import type { AgentWorkspace } from "./workspace.js";

export const RESULT_CHARACTERS = 4000;
const VIEW_LINES = 80;

export const TOOLS: Tool[] = [
  {
    name: "shell",
    description: "Run a command in /src.",
    parameters: { command: { type: "string", description: "For sh -c." } },
  },
  {
    name: "view",
    description: `Show ${VIEW_LINES} lines of a file.`,
    parameters: {
      path: { type: "string", description: "The file." },
      line: { type: "integer", description: "The first line." },
    },
  },
  {
    name: "search",
    description: "Find text in the source.",
    parameters: { text: { type: "string", description: "Exact text." } },
  },
  {
    name: "symbol",
    description: "Show where a function is defined, and where it is used.",
    parameters: { symbol: { type: "string", description: "Its name alone." } },
  },
  {
    name: "edit",
    description: "Replace lines in a file.",
    parameters: {
      path: { type: "string", description: "The file." },
      old: { type: "string", description: "Lines that stand once in the file." },
      new: { type: "string", description: "The lines to put there." },
    },
  },
  { name: "submit", description: "Build and test your edits. Ends the work if they pass.", parameters: {} },
];

const text = z.string().refine((value) => !value.includes("\0"), "must not hold a zero byte");
const callSchema = z.discriminatedUnion("name", [
  z.object({ name: z.literal("shell"), command: text }),
  z.object({ name: z.literal("view"), path: text, line: z.coerce.number().int().default(1) }),
  z.object({ name: z.literal("search"), text: text.min(1) }),
  z.object({ name: z.literal("symbol"), symbol: text.min(1) }),
  z.object({ name: z.literal("edit"), path: text, old: z.string(), new: z.string() }),
  z.object({ name: z.literal("submit") }),
]);
export type Action = z.infer<typeof callSchema>;

/** The action that a call asks for, or what to tell the model about it. */
export function readCall(call: ToolCall): Action | string {
  try {
    const parsed = callSchema.safeParse({ ...JSON.parse(call.arguments || "{}"), name: call.name });
    return parsed.success ? parsed.data : `The call is not valid. ${z.prettifyError(parsed.error)}`;
  } catch {
    return "The call's arguments are not valid JSON.";
  }
}

function report(outcome: Outcome, whenSilent: string): string {
  const output = clip(outputOf(outcome).trimEnd(), RESULT_CHARACTERS);
  return succeeded(outcome) ? output || whenSilent : `${output}\nThe command ${describeEnd(outcome)}.`.trim();
}

async function edit(workspace: AgentWorkspace, action: Extract<Action, { name: "edit" }>): Promise<string> {
  const path = posix.relative("/src", posix.resolve("/src", action.path));
  if (path.startsWith("../") || !workspace.isEditable(path)) return `${action.path} is protected.`;
  const current = await workspace.run({ script: `cat -- ${quote(path)}` });
  if (!succeeded(current)) return report(current, "");
  const [span, ...others] = findLines(linesOf(current.stdout), action.old);
  const parts = current.stdout.toString("latin1").split(Buffer.from(action.old).toString("latin1"));
  let bytes: Buffer;
  if (span && others.length === 0) bytes = replaceLines(file(current.stdout), span, action.new).bytes;
  else if (action.old && parts.length === 2)
    bytes = Buffer.from(parts.join(Buffer.from(action.new).toString("latin1")), "latin1");
  else if (span || (action.old && parts.length > 2)) return "`old` stands in several places. Give more lines.";
  else return "`old` is not in the file.";
  return report(await workspace.run({ script: `cat >${quote(path)}`, input: { bytes } }), `Edited ${path}.`);
}

export async function carryOut(
  workspace: AgentWorkspace,
  action: Exclude<Action, { name: "submit" }>,
): Promise<string> {
  switch (action.name) {
    case "shell":
      return report(await workspace.run({ script: action.command }), "The command printed nothing.");
    case "view": {
      const first = Math.max(1, action.line);
      const script = `grep -n '' -- ${quote(action.path)} | sed -n '${first},${first + VIEW_LINES - 1}p'`;
      return report(await workspace.run({ script }), "The file has no such line.");
    }
    case "search": {
      const script = `grep -rnIF --exclude-dir=node_modules -e ${quote(action.text)} . | cut -c 3-200 | head -n 40`;
      return report(await workspace.run({ script }), "No match.");
    }
    case "symbol":
      return clip(await describeSymbol(workspace, action.symbol), RESULT_CHARACTERS);
    case "edit":
      return edit(workspace, action);
  }
}
