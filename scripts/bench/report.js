/** @typedef {{ table: (string | number)[][], misses: string[] }} Outcome */

/** @type {(values: number[]) => number} */
export const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1] ?? Number.NaN;

/**
 * Prints one part of a benchmark as Markdown. A missed bar makes the process exit with 1.
 * @type {(part: string, outcome: Outcome) => void}
 */
export function report(part, { table: [header = [], ...rows], misses }) {
  console.log(`\n## ${part}\n`);
  for (const row of [header, header.map(() => "---"), ...rows]) console.log(`| ${row.join(" | ")} |`);
  for (const miss of misses) console.log(`Missed: ${miss}.`);
  if (misses.length > 0) process.exitCode = 1;
}
