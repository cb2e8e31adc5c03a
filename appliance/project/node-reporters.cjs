// Every Node process of a project loads this first. Where the process is a test runner, it is asked to report test
// by test, so that the project's own test script can run as it is written.
const { ChildProcess } = require("node:child_process");
const { realpathSync } = require("node:fs");
const { isMainThread } = require("node:worker_threads");

const report = `/tmp/reports/${process.pid}`;
const RUNNERS = [
  [/\/(jest(-cli)?\/bin\/jest(\.js)?|react-scripts\/scripts\/test\.js)$/, ["--json", `--outputFile=${report}.json`]],
  [
    /\/vitest\/(vitest\.mjs|dist\/cli(-wrapper)?\.js)$/,
    ["--reporter=default", "--reporter=junit", `--outputFile.junit=${report}.xml`],
  ],
  [/\/mocha\/bin\/_?mocha(\.js)?$/, ["--reporter=tap"]],
  [/\/ava\/(entrypoints\/)?cli\.m?js$/, ["--tap"]],
];

function programPath() {
  try {
    return realpathSync(process.argv[1]);
  } catch {
    return process.argv[1] ?? "";
  }
}

function askForReport() {
  const flags = RUNNERS.find(([pattern]) => pattern.test(programPath()))?.[1];
  // A test may start a runner of its own, and expects its usual output.
  if (!flags || process.env.COFFERDAM_IN_RUNNER) return;
  process.env.COFFERDAM_IN_RUNNER = "1";
  const end = process.argv.indexOf("--");
  process.argv.splice(end < 0 ? process.argv.length : end, 0, ...flags);
}

/** A test script may set NODE_OPTIONS for its runner, in a shell or through cross-env, which would drop this file. */
function stayLoaded() {
  const preload = `--require ${__filename}`;
  const spawn = ChildProcess.prototype.spawn;
  ChildProcess.prototype.spawn = function (/** @type {{ args: string[], envPairs?: string[] }} */ options) {
    options.args = options.args.map((arg, at) =>
      options.args[at - 1] === "-c" ? arg.replace(/(?<=^|[\s;&(])NODE_OPTIONS=/g, `$&"${preload} "`) : arg,
    );
    options.envPairs = options.envPairs?.map((pair) =>
      pair.startsWith("NODE_OPTIONS=") && !pair.includes(preload) ? `${pair} ${preload}` : pair,
    );
    return spawn.call(this, options);
  };
}

if (isMainThread) askForReport();
if (!process.env.COFFERDAM_IN_RUNNER) stayLoaded();
