import { fileAt, textFiles } from "../../base/tree.js";
import type { Brief } from "../../task/task.js";
import { dataOf } from "../../verifier/derive/sample.js";
import type { Mutant } from "./mutants.js";

const CONTEXT_LINES = 3;

/** Without layout, or the marks of a diff's added lines. */
const squeezed = (text: string): string => text.replace(/^\+/gm, "").replace(/\s+/g, "");

/** Another file that the model can read, such as a bundle or a backup, in which the guard still stands in its place. */
export function copyOfGuard(task: Pick<Brief, "source" | "public">, { path, line }: Mutant): string | undefined {
  const lines = dataOf(fileAt(task.source, path)?.bytes ?? Buffer.alloc(0)).split("\n");
  const passage = squeezed(lines.slice(Math.max(0, line - 1 - CONTEXT_LINES), line + CONTEXT_LINES).join("\n"));
  const others = [...[...textFiles(task.source)].filter(([other]) => other !== path), ...textFiles(task.public)];
  return others.find(([, bytes]) => squeezed(dataOf(bytes)).includes(passage))?.[0];
}
