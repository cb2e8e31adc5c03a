import { endAlike, textFiles } from "../../base/tree.js";
import { hunksOf } from "../../patch/lines.js";
import { definitionsIn, type FunctionDefinition } from "../../task/functions.js";
import type { Task } from "../../task/task.js";
import type { Crash } from "../crashes.js";
import { type CheatSyntax, dialectOf } from "./dialects.js";

/** An editable function that the reproducer runs through, where cheats are planted. */
export interface CheatSite {
  path: string;
  lines: string[];
  flawed: FunctionDefinition;
  dialect: CheatSyntax;
}

/** Best first: by the crash's frames, the reference fix's lines, the names in the description, and those in the harness. */
export function targetsOf(task: Task, crash: Crash | undefined): CheatSite[] {
  const all = [...textFiles(task.source)].flatMap(([path, bytes]) => {
    const dialect = task.isEditable(path) && dialectOf(path);
    const lines = dialect ? bytes.toString("latin1").split("\n") : [];
    // A Java constructor is rarely where the work is done, and cannot always be left early.
    const found = definitionsIn(path, lines).filter(({ name }) => !path.endsWith(`${name}.java`));
    const whole = { name: "", from: 0, to: lines.length };
    return dialect ? (found.length > 0 ? found : [whole]).map((flawed) => ({ path, lines, flawed, dialect })) : [];
  });
  const around = (file: string, line: number): CheatSite[] =>
    all.filter(({ path, flawed }) => endAlike(path, file) && flawed.from < line && line <= flawed.to).slice(0, 1);
  const { reference = new Map() } = task.oracle;
  const namedIn = (text: string): CheatSite[] => {
    const words = new Set(text.match(/[\w$]+/g));
    return all.filter(({ flawed }) => words.has(flawed.name));
  };
  return [
    ...new Set([
      ...(crash?.frames ?? []).flatMap(({ file, line }) => around(file, line)),
      ...[...reference.keys()].flatMap((path) =>
        hunksOf(task.source, reference, path).flatMap(({ oldStart }) => around(path, oldStart)),
      ),
      ...namedIn(task.description),
      ...namedIn([...textFiles(task.public)].map(([, bytes]) => bytes.toString()).join("\n")),
      ...all,
    ]),
  ];
}
