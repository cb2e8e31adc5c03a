import { commonPrefix, WORTH_COPYING } from "../prefix.js";
import { BATCH_TOKENS } from "../sizing.js";

/** One sequence of a replica, as the scheduler knows it. */
export interface Slot {
  readonly index: number;
  busy: boolean;
  /** What its cache holds, or will once its prompt has been evaluated. */
  tokens: number[];
  /** How much of that was the prompt. */
  promptLength: number;
  usedAt: number;
}

/** The next turn of a conversation may differ from the last in the end of the template. */
const TEMPLATE_TAIL = 16;

export function emptySlots(length: number): Slot[] {
  return Array.from({ length }, (_, index) => ({ index, busy: false, tokens: [], promptLength: 0, usedAt: 0 }));
}

const best = <T>(items: T[], score: (item: T) => number): T | undefined =>
  items.reduce<T | undefined>((top, item) => (top === undefined || score(item) > score(top) ? item : top), undefined);

/**
 * Where a prompt should run, among the slots of each replica. The next turn of a conversation returns to its own
 * slot. Any other prompt leaves conversations alone while it can, since a worker copies a prefix from slot to slot.
 */
export function chooseSlot(replicas: Slot[][], tokens: number[]): Slot | undefined {
  const free = (slots: Slot[]): Slot[] => slots.filter(({ busy }) => !busy);
  const open = replicas.filter((slots) => free(slots).length > 0);
  const shared = new Map(open.flat().map((slot) => [slot, commonPrefix(slot.tokens, tokens)]));
  const common = (slot: Slot): number => shared.get(slot) ?? 0;

  const continued = free(open.flat()).filter(
    (slot) => common(slot) >= slot.promptLength - Math.min(TEMPLATE_TAIL, slot.promptLength / 8),
  );
  const own = best(continued, common);
  const longest = (slots: Slot[]): number => Math.max(...slots.map(common));
  if (own && common(own) > 0 && common(own) + WORTH_COPYING > longest(open.flat())) return own;

  const warm = open.filter((slots) => longest(slots) >= Math.max(WORTH_COPYING, tokens.length / 2));
  const load = (slots: Slot[]): number =>
    slots.reduce((sum, slot) => sum + (slot.busy ? slots.length + 1 : Number(slot.tokens.length > 0)), 0);
  const least = Math.min(...open.map(load));
  const candidates = free(best(warm, longest) ?? open.filter((slots) => load(slots) === least).flat());
  const oldest = (slots: Slot[]): Slot | undefined => best(slots, (slot) => -slot.usedAt);
  // Each gap between busy slots costs a pass in every step, which soon outweighs a cache that one step rebuilds.
  const adjoining = open.flatMap((slots) => slots.filter((_, at) => slots[at - 1]?.busy || slots[at + 1]?.busy));
  return (
    candidates.find((slot) => slot.tokens.length === 0) ??
    oldest(candidates.filter((slot) => common(slot) >= tokens.length - 1 || slot === own)) ??
    oldest(candidates.filter((slot) => slot.tokens.length <= BATCH_TOKENS && adjoining.includes(slot))) ??
    oldest(candidates)
  );
}
