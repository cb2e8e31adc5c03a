import { type Command, InvalidArgumentError } from "commander";
import { framingOf, loadSuite } from "../eval/plan.js";
import { SUITE_NAMES, type SuiteName } from "../eval/shapes.js";
import { marksOf } from "../training/marks.js";
import { HeldOut } from "../training/overlap.js";
import type { Context } from "./command.js";

export interface SuiteAt {
  suite: SuiteName;
  path?: string;
}

/** Collects `SUITE` or `SUITE:PATH`. `none` adds nothing. */
export function suitesAt(text: string, earlier: SuiteAt[] = []): SuiteAt[] {
  const [name = "", ...rest] = text.split(":");
  if (text.toLowerCase() === "none") return earlier;
  const suite = SUITE_NAMES.find((each) => each === name.toLowerCase());
  if (!suite) throw new InvalidArgumentError(`It must be SUITE:PATH, with one of ${SUITE_NAMES.join(", ")}.`);
  return [...earlier, { suite, path: rest.join(":") || undefined }];
}

export const withHeldOut = (command: Command, fallback: string): Command =>
  command.option(
    "--eval <suite:path>",
    `a suite that you evaluate on; may be repeated (default: ${fallback})`,
    suitesAt,
  );

export function heldOutIn({ app }: Context, suites: SuiteAt[]): HeldOut {
  const heldOut = new HeldOut();
  for (const { suite, path } of suites)
    for (const item of loadSuite(suite, path, framingOf(suite, {})).items)
      heldOut.add(`${item.id} of ${suite}`, marksOf(suite, item, app.advisories));
  return heldOut;
}
