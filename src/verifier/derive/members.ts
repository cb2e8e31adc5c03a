import { openContainer } from "../search/containers.js";
import { type Find, type InputGenerator, type Search, startSearch } from "./search.js";

const MOST_MEMBERS = 3;

/** Runs a strategy on the first members of a packed reproducer, as if each were the reproducer. */
export function* insideMembers(search: Search, strategy: (search: Search) => InputGenerator): InputGenerator {
  const container = openContainer(search.reproducer);
  if (!container) return;
  for (const [at, member] of container.members.slice(0, MOST_MEMBERS).entries()) {
    const inner = strategy(startSearch(member.content, search.material, search.exhausts));
    for (let step = inner.next(); !step.done; ) {
      const data = container.pack(container.members.with(at, { ...member, content: step.value.data }));
      const find: Find = yield { ...step.value, data, standing: "rough" };
      step = inner.next(find);
    }
  }
}
