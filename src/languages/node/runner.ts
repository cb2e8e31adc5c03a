import { type FastRunner, SEARCH_FOLDER } from "../fast-runner.js";

// Declarations of functions are hoisted, so they work from the end of a file, and leave its "use strict" first.
const HELPERS = `
function cofferdamTaken(slot, value) {
  if (globalThis.cofferdamProbes) cofferdamProbes.counts[value ? slot : slot + 1]++;
  return value;
}
function cofferdamHit(slot, first, second, third) {
  if (!globalThis.cofferdamProbes) return;
  cofferdamProbes.counts[slot]++;
  if (cofferdamProbes.record) cofferdamProbes.record(slot, first, second, third);
}
`;

export const NODE_RUNNER: FastRunner = {
  files: /(?<!\.min)\.[cm]?js$/,
  isCompiled: false,
  records: true,
  aroundCondition: (slot) => [` cofferdamTaken(${slot}, (`, "))"],
  statement: (slot, _tag, parameters) => `;cofferdamHit(${[slot, ...parameters.map(({ name }) => name)].join(", ")});`,
  helpers: () => ({ top: "", end: `\n;${HELPERS}` }),
  support: ["loop.cjs"],
  environment: `export NODE_OPTIONS="$NODE_OPTIONS --require ${SEARCH_FOLDER}/loop.cjs"; `,
  loops: ["process"],
  looping: (run) => run,
  costs: { triesASecond: 3000, stepsATry: 5000, start: 250 },
};
