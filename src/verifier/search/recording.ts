import { quote } from "../../sandbox/transfer.js";
import type { Task } from "../../task/task.js";
import type { Candidate } from "../candidate.js";
import { bytesOf } from "../derive/sample.js";
import type { Feeding } from "./fast-build.js";

// The project's tests give its functions valid inputs. Watching the harness pass an input on shows which functions take
// one, and what the harness wants around it.

const LOG = "/tmp/cofferdam-record";
const MOST_PARAMETERS = 6;
const MOST_INPUTS = 1500;
const LONGEST_WRAPPING = 2000;

interface Argument {
  /** A function's slot and a parameter's place, as in `12 0`. */
  parameter: string;
  value: string;
}

function readLog(log: Buffer): Argument[] {
  return [...log.toString("latin1").matchAll(/^(\d+ \d+) ([0-9a-f]+)$/gm)].map(
    ({ 1: parameter = "", 2: hex = "" }) => ({
      parameter,
      value: Buffer.from(hex, "hex").toString("latin1"),
    }),
  );
}

const recorded = (feeding: Feeding, wanted: string, script: string): string =>
  `export COFFERDAM_RECORD=${wanted}; ${feeding.runner?.environment ?? ""}sh -c ${quote(script)} >/dev/null 2>&1; head -c 12000000 ${LOG}`;

/** For each parameter that gets a large part of these inputs, the text before and after that part. */
async function wrappingsOf(
  probed: Candidate,
  feeding: Feeding,
  inputs: string[],
): Promise<Map<string, [string, string]>> {
  const found: { parameter: string; around: [string, string]; share: number }[] = [];
  for (const data of inputs) {
    const { reproducer, how } = feeding;
    const input = { name: reproducer.input.name, bytes: bytesOf(data) };
    const { stdout } = await probed.feed(recorded(feeding, "all", reproducer.run), input, how.keepExtension, how);
    for (const { parameter, value } of readLog(stdout)) {
      const at = value.length < 3 ? -1 : data.indexOf(value);
      if (at < 0 || data.length - value.length > LONGEST_WRAPPING) continue;
      const around: [string, string] = [data.slice(0, at), data.slice(at + value.length)];
      found.push({ parameter, around, share: value.length / data.length });
    }
  }
  const wrappings = new Map<string, [string, string]>();
  for (const { parameter, around } of found.sort((a, b) => b.share - a.share))
    if (!wrappings.has(parameter) && wrappings.size < MOST_PARAMETERS) wrappings.set(parameter, around);
  return wrappings;
}

/**
 * What the project's tests give to the functions that the harness reaches with `samples`, as inputs for the harness.
 * It uses up the build's sandbox, since tests may write in /src.
 */
export async function inputsOfTests(
  task: Task,
  probed: Candidate,
  feeding: Feeding,
  samples: string[],
): Promise<string[]> {
  const wrappings = await wrappingsOf(probed, feeding, samples);
  if (wrappings.size === 0) return [];
  const slots = [...wrappings.keys()].map((parameter) => parameter.split(" ")[0]);
  const script = recorded(feeding, `,${slots.join(",")},`, task.regression.run);
  const { stdout } = await probed.work({ script, seconds: task.limits.test_seconds });
  const given = readLog(stdout);
  const inputs = [...wrappings].flatMap(([parameter, [before, after]]) =>
    given.filter((each) => each.parameter === parameter).map(({ value }) => before + value + after),
  );
  return [...new Set(inputs)].slice(0, MOST_INPUTS);
}
