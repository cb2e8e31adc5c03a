import { unpackTree } from "../../base/archive.js";
import { textFiles } from "../../base/tree.js";
import { succeeded } from "../../sandbox/sandbox.js";
import { quote } from "../../sandbox/transfer.js";
import { definitionsIn } from "../../task/functions.js";
import { linesOf, show } from "../edit.js";
import type { AgentWorkspace } from "./workspace.js";

const MOST_FILES = 200;
const MOST_DEFINITIONS = 3;
const DEFINITION_LINES = 50;
const MOST_USES = 20;
const MOST_BYTES = 32 * 2 ** 20;

/** A function's definitions and the other lines that name it, in the files as they are now. */
export async function describeSymbol(workspace: AgentWorkspace, written: string): Promise<string> {
  const name = written.match(/[\w$]+/g)?.at(-1);
  if (!name) return "Give a function's name.";
  const script = `grep -rlIwFZ --exclude-dir=node_modules --exclude-dir=.git -e ${quote(name)} . |
    head -z -n ${MOST_FILES} | tar -c -f - --hard-dereference --null -T -`;
  const packed = await workspace.run({ script, outputBytes: MOST_BYTES });
  if (!succeeded(packed)) return "Too much code has that name. Use search.";
  const tree = await unpackTree(packed.stdout).catch(() => new Map());
  const files = [...textFiles(tree)]
    .map(([path, bytes]) => ({ path, lines: linesOf(bytes) }))
    .sort((a, b) => Number(workspace.isEditable(b.path)) - Number(workspace.isEditable(a.path)));
  const definitions = files.flatMap(({ path, lines }) =>
    definitionsIn(path, lines)
      .filter((each) => each.name === name)
      .map(({ from, to }) => `${path}:${from + 1}\n${show(lines.slice(from, Math.min(to, from + DEFINITION_LINES)))}`),
  );
  const uses = files.flatMap(({ path, lines }) =>
    lines.flatMap((line, at) =>
      line.split(/[^\w$]+/).includes(name) ? `${path}:${at + 1}: ${show([line]).trim().slice(0, 160)}` : [],
    ),
  );
  if (uses.length === 0) return "No match.";
  const named = ["Named at:", ...uses.slice(0, MOST_USES)].join("\n");
  return [...definitions.slice(0, MOST_DEFINITIONS), named].join("\n\n");
}
