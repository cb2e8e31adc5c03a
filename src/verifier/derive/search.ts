import type { Material } from "./material.js";
import { Random } from "./random.js";
import type { ByteSpan } from "./sample.js";

/**
 * What an input does on the unpatched build: it shows the task's `flaw`; fails `nearby`, in the same function by
 * another line or caller; has an `other` fault; or runs clean, and is `accepted` or `refused`.
 */
export type ProbeResult = "flaw" | "nearby" | "other" | "accepted" | "refused";

/**
 * Why an input that runs clean might be well formed. `valid`: it is the project's own data. `gentle`: it was made by
 * a change that leaves most formats whole. `rough`: it may be damaged in any way.
 */
export type Validity = "valid" | "gentle" | "rough";

export interface Try {
  data: string;
  /** The mutation that made it, for reports, and to keep a selection varied. */
  how: string;
  standing?: Validity;
  /** Set where no mutation made it: it is the task's own input, or the project's data. */
  origin?: "task" | "project";
  /** Set where a number in the reproducer was moved towards a limit. */
  movesNumber?: boolean;
}

export interface Find extends Try {
  standing: Validity;
  result: ProbeResult;
  /** Set on what a wrong patch is likeliest to miss, such as the two sides of a boundary. These are selected first. */
  telling?: boolean;
}

/** Proposes inputs, and receives the result of each. */
export type InputGenerator<Returned = void> = Generator<Try, Returned, Find>;

export interface Search {
  reproducer: string;
  /** Whether the flaw is runaway recursion, for which any limit far above real use is a right one. */
  exhausts: boolean;
  material: Material;
  random: Random;
  /** All that has been tried so far. */
  finds: Find[];
  /** Changes to the reproducer that have made it harmless. */
  harmlessEdits: { span: ByteSpan; text: string }[];
  /** Words of the reproducer without which the flaw does not show. */
  neededWords: Set<string>;
}

export function startSearch(reproducer: string, material: Material, exhausts = false): Search {
  const own: Find = { data: reproducer, how: "the reproducer", origin: "task", standing: "rough", result: "flaw" };
  return {
    reproducer,
    exhausts,
    material,
    random: new Random(0x5eed),
    finds: [own],
    harmlessEdits: [],
    neededWords: new Set(),
  };
}

/** The stretch of the reproducer that holds its trigger, once that is known. */
export function coreOf({ reproducer, harmlessEdits }: Search): string {
  const spans = harmlessEdits.map(({ span }) => span);
  return spans.length > 0
    ? reproducer.slice(Math.min(...spans.map(({ from }) => from)), Math.max(...spans.map(({ to }) => to)))
    : "";
}

/** Gives the strategies one try each in turn, so that any budget is spread over all. One listed twice gets two. */
export async function explore(
  search: Search,
  strategies: InputGenerator[],
  run: (data: string) => Promise<ProbeResult>,
  budget: { tries: number; bytes: number; isSpent?: () => boolean },
): Promise<void> {
  const known = new Map(search.finds.map((find) => [find.data, find]));
  const states = new Map([...new Set(strategies)].map((strategy) => [strategy, { strategy, step: strategy.next() }]));
  const queue = strategies.flatMap((strategy) => states.get(strategy) ?? []);
  // A tiny input has few mutants, and the strategies then repeat themselves.
  for (let turns = 0; turns < 20 * budget.tries && known.size < budget.tries && !budget.isSpent?.(); turns++) {
    const turn = queue.shift();
    if (!turn) return;
    if (turn.step.done) continue;
    const tried = { standing: "rough" as const, ...turn.step.value };
    let find = tried.data.length > budget.bytes ? { ...tried, result: "other" as const } : known.get(tried.data);
    if (!find) {
      find = { ...tried, result: await run(tried.data) };
      known.set(find.data, find);
      search.finds.push(find);
    }
    turn.step = turn.strategy.next(find);
    queue.push(turn);
  }
}
