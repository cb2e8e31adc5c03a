import { sha256 } from "../base/hash.js";
import { hashTree } from "../base/tree.js";
import { writeDiff } from "../patch/changes.js";
import type { Input, Task } from "./task.js";

// Every task gets its hash here, whether it is read from a folder or made from another.

export function withHash(task: Omit<Task, "sha256">): Task {
  const reference = task.oracle.reference && sha256(writeDiff(task.source, task.oracle.reference));
  const content = { ...task, folder: undefined, lineage: undefined, oracle: { ...task.oracle, reference } };
  // Inputs are hashed before JSON reaches their bytes, which it would write out as one number for each byte.
  const written = JSON.stringify(content, (key, value: unknown) => {
    if (key === "input" || key === "variants" || key === "inputs" || key === "corpus") {
      return [value as Input | Input[]].flat().map(({ name, bytes }) => [name, sha256(bytes)]);
    }
    if (value instanceof Map) return hashTree(value);
    return value instanceof RegExp ? String(value) : value;
  });
  return { ...task, sha256: sha256(written) };
}

/** The task with some parts replaced, under a new hash. */
export function rewriteTask(task: Task, parts: Partial<Omit<Task, "sha256">>): Task {
  const { sha256: _, ...content } = task;
  return withHash({ ...content, ...parts });
}
