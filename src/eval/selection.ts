import picomatch from "picomatch";
import { Fault } from "../base/errors.js";
import { sha256 } from "../base/hash.js";
import { oneLine, some } from "../base/text.js";
import { textAt } from "./files.js";
import type { SuiteTask } from "./suite.js";

export interface Subset {
  /** Ids or globs, or `@FILE` with one on each line. */
  only?: string[];
  sample?: number;
}

/** A sample depends on the ids alone, so that two runs of one size have the same tasks, and a larger sample includes a smaller one. */
export function chooseItems<T extends Pick<SuiteTask, "id">>(items: T[], { only, sample }: Subset): T[] {
  let chosen = items;
  if (only) {
    const byId = new Map(items.map((item) => [item.id.toLowerCase(), item]));
    const patterns = only
      .flatMap((each) => (each.startsWith("@") ? textAt(each.slice(1)).replace(/^#.*/gm, "").split("\n") : each))
      .flatMap((line) => (byId.has(line.trim().toLowerCase()) ? line.trim() : line.split(/[\s,;]+/)))
      .filter(Boolean);
    const wanted = new Set(
      patterns.flatMap((pattern) => {
        const exact = byId.get(pattern.toLowerCase());
        const matches = picomatch(pattern, { nocase: true, bash: true });
        const found = exact ? [exact] : items.filter(({ id }) => matches(id));
        if (found.length > 0) return found;
        throw new Fault("usage", `No task matches ${oneLine(pattern)}. There are ${some([...byId.keys()], 3)}.`);
      }),
    );
    if (wanted.size === 0) throw new Fault("usage", "--only names no task.");
    chosen = items.filter((item) => wanted.has(item));
  }
  if (sample === undefined) return chosen;
  const drawn = new Set(
    chosen
      .map(({ id }) => sha256(id))
      .sort()
      .slice(0, sample),
  );
  return chosen.filter(({ id }) => drawn.has(sha256(id)));
}
