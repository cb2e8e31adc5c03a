import { interleave } from "./random.js";
import type { Find } from "./search.js";

const MAX_BYTES = 16 * 2 ** 20;

/** One from each mutation in turn. */
function varied(finds: Find[]): Find[] {
  const byHow = new Map<string, Find[]>();
  for (const find of finds) byHow.set(find.how, [...(byHow.get(find.how) ?? []), find]);
  return interleave([...byHow.values()]);
}

/** One of `others` behind every `period` of `main`, and then the rest of them. */
export function spread(main: Find[], others: Find[], period: number): Find[] {
  const left = [...others];
  return main.flatMap((find, at) => [find, ...((at + 1) % period === 0 ? left.splice(0, 1) : [])]).concat(left);
}

/** Each input once, and none that is the reproducer. */
export function distinct(finds: Find[], reproducer: string): Find[] {
  const seen = new Set([reproducer]);
  return finds.filter(({ data }) => !seen.has(data) && seen.add(data));
}

function tellingFirst(finds: Find[]): Find[] {
  const telling = varied(finds.filter((find) => find.telling));
  const rest = varied(finds.filter((find) => !find.telling));
  return spread(telling, rest, 3);
}

export function rankVariants(finds: Find[]): Find[] {
  const sure = tellingFirst(finds.filter(({ result }) => result === "flaw"));
  const nearby = tellingFirst(finds.filter(({ result }) => result === "nearby"));
  return spread(sure, nearby, 8);
}

/** Valid inputs count most, since only they can reject in every case. One in six is an input that was refused. */
export function rankNeighbours(finds: Find[]): Find[] {
  const accepted = finds.filter(({ result }) => result === "accepted");
  const refused = tellingFirst(finds.filter(({ result }) => result === "refused"));
  const kinds = [
    varied(accepted.filter(({ standing }) => standing === "valid")),
    tellingFirst(accepted.filter(({ standing }) => standing !== "valid")),
  ];
  const wanted = interleave(kinds);
  return spread(wanted, refused.slice(0, 8 + wanted.length / 5), 5);
}

/** The first `quota` that `confirm` keeps. It gives up after four times as many. */
export async function confirmed<T>(
  ranked: Find[],
  quota: number,
  confirm: (find: Find) => Promise<T | undefined>,
): Promise<T[]> {
  const kept: T[] = [];
  let bytes = 0;
  for (const find of ranked.slice(0, 4 * quota)) {
    if (kept.length === quota) break;
    const input = bytes + find.data.length > MAX_BYTES ? undefined : await confirm(find);
    if (input === undefined) continue;
    kept.push(input);
    bytes += find.data.length;
  }
  return kept;
}
