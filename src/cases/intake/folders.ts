import { realpathSync } from "node:fs";
import { relative, resolve } from "node:path";
import { Fault, fileProblem } from "../../base/errors.js";
import { oneLine } from "../../base/text.js";
import type { Upload } from "./context.js";

const contains = (folder: string, path: string): boolean => !/^\.\.(\/|$)/.test(relative(folder, path));

/** A path that an analyst typed, if it lies under one of `roots`. Whether a path outside them exists is not told. */
export function allowedFolder(typed: string, roots: string[], home: string): Upload {
  const [first] = roots;
  if (!first)
    throw new Fault(
      "forbidden",
      "No folder of the appliance is open for sources. Upload an archive, or start the server with --source-root.",
    );
  const name = oneLine(typed);
  const path = resolve(first, typed.trim().replaceAll("\0", ""));
  const outside = new Fault("forbidden", `${name} is not under an allowed folder: ${roots.join(", ")}.`);
  if (!roots.some((root) => contains(root, path))) throw outside;
  let real: string;
  try {
    real = realpathSync(path);
  } catch (error) {
    throw new Fault("input_malformed", `Cannot read ${name}: ${fileProblem(error)}.`);
  }
  if (!roots.some((root) => contains(root, real))) throw outside;
  if (contains(home, real) || contains(real, home))
    throw new Fault("forbidden", `${name} overlaps the appliance's own home, which holds its keys.`);
  return { path: real, name: path };
}
