import { interleave } from "./random.js";
import type { Find } from "./search.js";

const MAX_BYTES = 16 * 2 ** 20;

/** One from each mutation in turn. */
function varied(finds: Find[]): Find[] {
  const byHow = new Map<string, Find[]>();
  for (const find of finds) byHow.set(find.how, [...(byHow.get(find.how) ?? []), find]);
  return interleave([...byHow.values()]);
}

/** Moves one of `others` behind every `period` of `main`. */
function spread(main: Find[], others: Find[], period: number): Find[] {
  return main.flatMap((find, at) => [find, ...((at + 1) % period === 0 ? others.splice(0, 1) : [])]);
}

function tellingFirst(finds: Find[]): Find[] {
  const telling = varied(finds.filter((find) => find.telling));
  const rest = varied(finds.filter((find) => !find.telling));
  return spread(telling, rest, 3).concat(rest);
}

export function rankVariants(finds: Find[]): Find[] {
  const sure = tellingFirst(finds.filter(({ result }) => result === "flaw"));
  const nearby = tellingFirst(finds.filter(({ result }) => result === "nearby"));
  return spread(sure, nearby, 8).concat(nearby);
}

/** Valid inputs count most, since only they can reject in every case. One in six is an input that was refused. */
export function rankNeighbours(finds: Find[]): Find[] {
  const accepted = finds.filter(({ result }) => result === "accepted");
  const refused = tellingFirst(finds.filter(({ result }) => result === "refused"));
  const kinds = [
    varied(accepted.filter(({ standing }) => standing === "valid")),
    tellingFirst(accepted.filter(({ standing }) => standing !== "valid")),
  ];
  return spread(interleave(kinds), refused, 5).concat(refused.slice(0, 8));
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
