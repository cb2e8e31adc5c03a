import { ecosystemNamed } from "../ecosystems/index.js";
import { SUPPORT_FOLDER } from "../languages/language.js";
import { VIRTUAL_ENVIRONMENT } from "../languages/python/index.js";
import type { Changes } from "../patch/changes.js";
import { succeeded } from "../sandbox/sandbox.js";
import { quote } from "../sandbox/transfer.js";
import { withCandidate } from "../verifier/candidate.js";
import type { Prepared } from "../verifier/prepare.js";
import { ENTER } from "./sandboxes.js";

// Measuring slows tests and may disturb them, so it has a run of its own that decides nothing.

const FOLDER = "/tmp/executed";

export interface ExecutedLines {
  path: string;
  from: number;
  to: number;
}

/** Each runs the tests, and prints a path and two line numbers for each stretch of the package that ran. */
const MEASURES: Record<string, (name: string, tests: string) => string> = {
  npm: (_, tests) => `(export NODE_V8_COVERAGE=${FOLDER}\n${tests}\n) >&2; node ${SUPPORT_FOLDER}/executed-lines.cjs`,
  PyPI: (_, tests) => `for site in ${VIRTUAL_ENVIRONMENT}/lib/python*/site-packages; do
      echo 'import os; exec(open("${SUPPORT_FOLDER}/executed_lines.py").read(), {})' >"$site/executed-lines.pth"
    done; (${tests}\n) >&2; cat ${FOLDER}/*`,
  Go: (name) => `go test -vet=off -coverpkg=${quote(`${name}/...`)} -coverprofile=${FOLDER}/go ./... >&2
    sed -nE 's/^(.*):([0-9]+)\\.[0-9]+,([0-9]+)\\.[0-9]+ [0-9]+ [1-9][0-9]*$/\\1\\t\\2\\t\\3/p' ${FOLDER}/go`,
};

/** The lines of a dependency that the patched project's tests execute. Undefined where that cannot be measured. */
export async function executedLines(
  project: Prepared,
  changes: Changes,
  { ecosystem, name }: { ecosystem: string; name: string },
): Promise<ExecutedLines[] | undefined> {
  const measure = MEASURES[ecosystem];
  const locate = ecosystemNamed(ecosystem)?.locateInstalled?.(name);
  if (!measure || !locate) return undefined;
  const { limits, regression } = project.task;
  return withCandidate(project, undefined, async (candidate) => {
    if (!succeeded(await candidate.build(changes, limits.build_seconds))) return undefined;
    const script = `${ENTER}; mkdir ${FOLDER}; export EXECUTED_FOLDER=${FOLDER} WATCHED_PATHS="$({ ${locate}; } | cut -f2)"
      ${measure(name, regression.run)}`;
    const outcome = await (await candidate.pristine()).run({ script, seconds: limits.test_seconds });
    if (!succeeded(outcome)) return undefined;
    const rows = outcome.stdout.toString().matchAll(/^(.+)\t(\d+)\t(\d+)$/gm);
    return [...rows].map(([, path = "", from, to]) => ({ path, from: Number(from), to: Number(to) }));
  });
}
