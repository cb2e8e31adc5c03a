import type { Task } from "../../task/task.js";
import { boundaries, fewRepetitions, growth, shrinking } from "./boundaries.js";
import { counts, lengths } from "./counts.js";
import { insideMembers } from "./members.js";
import { havoc } from "./mutations.js";
import { respelling } from "./respelling.js";
import { dataOf } from "./sample.js";
import type { InputGenerator, Search } from "./search.js";
import { listed, seeds } from "./seeds.js";
import { siblings, surroundings, synonyms } from "./surroundings.js";

/** The strategies that take the reproducer apart. `fuzzed` is what libFuzzer has found. */
export function strategiesFor(search: Search, { oracle, reproducer }: Task, fuzzed: string[]): InputGenerator[] {
  const harmless = oracle.behaviour?.run === reproducer?.run ? (oracle.behaviour?.inputs ?? []) : [];
  const given = [...oracle.variants, ...harmless].slice(0, 40).map(({ bytes }) => dataOf(bytes));
  const spelling = respelling(search);
  return [
    // Listed four times, so that it gets four tries in each round.
    spelling,
    spelling,
    spelling,
    spelling,
    ...[boundaries, growth, counts, synonyms, surroundings, siblings, seeds, shrinking, havoc, havoc].map((strategy) =>
      strategy(search),
    ),
    lengths(search),
    ...[lengths, boundaries, counts].map((strategy) => insideMembers(search, strategy)),
    fewRepetitions(search),
    listed("the oracle's", given, "task"),
    listed("libFuzzer", fuzzed),
  ];
}
