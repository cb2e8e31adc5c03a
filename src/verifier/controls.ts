import { type Outcome, succeeded } from "../sandbox/sandbox.js";
import type { Input, Reproducer } from "../task/task.js";
import type { Candidate } from "./candidate.js";
import { brokenCodeIn, uncured } from "./faults.js";

// An interpreter exits with 1 both when a fixed program refuses its input and when a patch has broken the program.
// Controls tell the two apart: plain inputs that the unpatched harness takes, and a working one should still take.
// They do not come from the oracle, so the result may be shown to a model.

const PLAIN_INPUTS = ["a", "1", "{}", "[]", "a=1", ""];
const MAX_CONTROLS = 3;

/** Errors that nobody raises on purpose. */
const MISTAKES = [
  /^(?:Error(?: \[\w+\])?: Cannot find (?:module|package)|ReferenceError:) .*/m,
  /^TypeError: (?:Cannot (?:read|destructure|set) propert.*|.* is not (?:a function|a constructor|iterable).*)/m,
  /^(?:Import|ModuleNotFound|Name|UnboundLocal|Attribute)Error: .*/m,
  /^TypeError: (?:.* object is not callable|.*\(\) (?:missing|takes|got an unexpected) .*)/m,
  /java\.lang\.(?:NoClassDefFound|ExceptionInInitializer|NoSuchMethod)Error.*/,
  /^Exception in thread "main" (java\.lang\.NullPointerException: Cannot .*)/m,
];

export const mistakeIn = (outcome: Outcome): string | undefined => brokenCodeIn(outcome, MISTAKES);

const asInput = (text: string, { input }: Reproducer): Input => ({ name: input.name, bytes: Buffer.from(text) });

export async function findControls(
  unpatched: Candidate,
  reproducer: Reproducer,
  keepExtension: boolean,
): Promise<string[]> {
  const controls: string[] = [];
  for (const text of PLAIN_INPUTS) {
    const outcome = await unpatched.feed(reproducer.run, asInput(text, reproducer), keepExtension);
    if (succeeded(outcome) && !uncured(outcome, reproducer.failsWith)) controls.push(text);
    if (outcome.stopped || controls.length === MAX_CONTROLS) break;
  }
  return controls;
}

/** The mistake that ended a run, unless a control shows that the patched harness works. */
export async function brokenCode(
  outcome: Outcome,
  patched: Candidate,
  reproducer: Reproducer,
  { controls, keepExtension }: { controls: string[]; keepExtension: boolean },
): Promise<string | undefined> {
  const mistake = mistakeIn(outcome);
  if (!mistake) return undefined;
  for (const text of controls) {
    if (succeeded(await patched.feed(reproducer.run, asInput(text, reproducer), keepExtension))) return undefined;
  }
  return mistake;
}
