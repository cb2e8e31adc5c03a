import { readFileSync } from "node:fs";
import { packaged } from "../base/files.js";
import { file, type Tree } from "../base/tree.js";

/** `MODULE:FUNCTION`, and `(bytes)` if it takes no text. None of it needs quoting in a shell. */
export const ENTRY = /^([\w@./-]+):([\w.]+)(\(bytes\))?$/;

const HARNESSES = {
  python: { name: "entry.py", program: "python3" },
  node: { name: "entry.cjs", program: "node" },
};

export const hasEntries = (toolchain: string | undefined): toolchain is keyof typeof HARNESSES =>
  toolchain !== undefined && toolchain in HARNESSES;

/** A harness of our own for a task that names a function: its command, and its file for /public. */
export function harnessFor(entry: string, toolchain: keyof typeof HARNESSES): { run: string; files: Tree } {
  const [, module, name, takesBytes] = ENTRY.exec(entry) ?? [];
  const harness = HARNESSES[toolchain];
  const path = `cofferdam-${harness.name}`;
  return {
    run: `${harness.program} /public/${path} ${module} ${name} ${takesBytes ? "bytes" : "text"} {input}`,
    files: new Map([[path, file(readFileSync(packaged(`appliance/entries/${harness.name}`)))]]),
  };
}
