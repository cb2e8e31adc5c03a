import { Fault } from "../base/errors.js";
import { count, oneLine, some } from "../base/text.js";
import { showMark } from "./marks.js";

/** The tasks that a site evaluates on, which training must keep clear of. */
export class HeldOut {
  readonly #owners = new Map<string, string>();

  get isEmpty(): boolean {
    return this.#owners.size === 0;
  }

  add(task: string, marks: string[]): void {
    for (const mark of marks) if (!this.#owners.has(mark)) this.#owners.set(mark, task);
  }

  /** How a task with these marks overlaps them, if it does. */
  clash(marks: string[]): string | undefined {
    const mark = marks.find((each) => this.#owners.has(each));
    return mark && oneLine(`shares ${showMark(mark)} with ${this.#owners.get(mark)}`);
  }

  refuse(tasks: { id: string; marks: string[] }[], advice: string): void {
    const found = tasks.flatMap(({ id, marks }) => {
      const clash = this.clash(marks);
      return clash ? `${oneLine(id)} ${clash}` : [];
    });
    if (found.length > 0)
      throw new Fault(
        "conflict",
        `An evaluation suite overlaps ${count(found.length, "task")}: ${some(found, 3)}. ${advice}`,
      );
  }
}
