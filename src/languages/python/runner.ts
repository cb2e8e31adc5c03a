import { type FastRunner, SEARCH_FOLDER } from "../fast-runner.js";

const IMPORT_PROBES = [
  `"${SEARCH_FOLDER}" in __import__("sys").path or __import__("sys").path.append("${SEARCH_FOLDER}")`,
  "from cofferdam_probe import hit as _cofferdam_hit, record as _cofferdam_record",
].join("; ");

/** The interpreter and its options, where a script follows them. */
const INTERPRETER = /(?<=^|[\s/])python[\d.]*(?:\s+-[WX]\s*\S+|\s+-[bBdOqsSu]+)*(?=\s+[^\s-]\S*\.py\s)/;

export const PYTHON_RUNNER: FastRunner = {
  files: /\.py$/,
  isCompiled: false,
  records: true,
  aroundCondition: (slot) => [` (not _cofferdam_hit(${slot}) if (`, `) else _cofferdam_hit(${slot + 1}))`],
  statement(slot, _tag, parameters) {
    const names = parameters.map(({ name }) => name).filter((name) => name !== "self" && name !== "cls");
    const record = names.length > 0 ? `; _cofferdam_record and _cofferdam_record(${slot}, ${names.join(", ")})` : "";
    return `_cofferdam_hit(${slot})${record}`;
  },
  helpers: () => ({ top: `${IMPORT_PROBES}\n`, end: "" }),
  support: ["cofferdam_probe.py", "loop.py"],
  environment: "",
  loops: ["process"],
  looping: (run) => run.replace(INTERPRETER, `$& ${SEARCH_FOLDER}/loop.py`),
  costs: { triesASecond: 2500, stepsATry: 1000, start: 400 },
};
