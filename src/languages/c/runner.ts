import { type FastRunner, SEARCH_FOLDER } from "../fast-runner.js";

export const C_RUNNER: FastRunner = {
  files: /\.(c|cc|cpp|cxx|h|hh|hpp|hxx)$/,
  isCompiled: true,
  records: false,
  aroundCondition: (slot) => [` cofferdam_taken(${slot}, !!(`, "))"],
  // A `char *` need not end in a zero, so no parameter can be read safely.
  statement: (slot) => `cofferdam_hit(${slot});`,
  helpers: () => ({ top: `#include "${SEARCH_FOLDER}/probe.h"\n#line 1\n`, end: "" }),
  support: ["probe.h"],
  environment: "",
  loops: ["process", "fork"],
  looping: (run) => run,
  costs: { triesASecond: 3500, stepsATry: 20_000, start: 30 },
};
