import { type Outcome, outputOf, succeeded } from "../../../sandbox/sandbox.js";

// With `vm.mmap_rnd_bits` above 28, the sanitizers of clang before 18 often die before `main`, whatever the input is.

/** A start fails in milliseconds, and with MemorySanitizer most of them do. */
const STARTS = 100;

/** What only a target prints that got as far as `main`: each engine's greeting, or a report with the harness on its stack. */
const STARTED = [
  /^INFO: Seed: |^Running: /m,
  /^=+ INFO =+|^Reading \d+ bytes from /m,
  /Accepting input from /,
  /\bLLVMFuzzerTestOneInput\b/,
  /^SUMMARY: \w+Sanitizer: stack-overflow/m,
];
const ENDLESS_REPORT = /(Sanitizer:DEADLYSIGNAL\s+\w*){3}/;

export const NEVER_STARTED = `The target died before it read its input, ${STARTS} times. Try \`sysctl vm.mmap_rnd_bits=28\`.`;

export function failedToStart(outcome: Outcome): boolean {
  const output = outputOf(outcome);
  if (succeeded(outcome) || STARTED.some((sign) => sign.test(output))) return false;
  // An engine that buffers its greeting prints nothing when the input makes it hang.
  return !outcome.stopped || ENDLESS_REPORT.test(output);
}

/** The first run in which a fuzz target started; else the last. */
export async function onceStarted(run: () => Promise<Outcome>): Promise<Outcome> {
  let outcome = await run();
  for (let starts = 1; starts < STARTS && failedToStart(outcome); starts++) outcome = await run();
  return outcome;
}
