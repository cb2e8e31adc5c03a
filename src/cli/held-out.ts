import { type Command, InvalidArgumentError } from "commander";
import { framingOf, loadSuite } from "../eval/plan.js";
import { SUITE_NAMES, type SuiteName } from "../eval/shapes.js";
import { TrainingLedger } from "../training/ledger.js";
import { requireMarks } from "../training/marks.js";
import { HeldOut } from "../training/overlap.js";
import type { Context } from "./command.js";

export interface SuiteAt {
  suite: SuiteName;
  path?: string;
}

export interface HeldOutOptions {
  eval?: (SuiteAt | "none")[];
}

/** Reads `SUITE` or `SUITE:PATH`. */
export function suiteAt(text: string): SuiteAt {
  const [name = "", ...rest] = text.split(":");
  const suite = SUITE_NAMES.find((each) => each === name.toLowerCase());
  if (!suite) throw new InvalidArgumentError(`It must be SUITE:PATH, with one of ${SUITE_NAMES.join(", ")}.`);
  if (rest.length > 0 && !rest.join("")) throw new InvalidArgumentError("Its path is empty.");
  return { suite, path: rest.length > 0 ? rest.join(":") : undefined };
}

export const withHeldOut = (command: Command, defaults: string): Command =>
  command.option(
    "--eval <suite:path>",
    `a suite that you evaluate on, beside ${defaults}; \`none\` lifts those; may be repeated`,
    (text, earlier: HeldOutOptions["eval"] = []) => [
      ...earlier,
      text.toLowerCase() === "none" ? ("none" as const) : suiteAt(text),
    ],
  );

/** The suites that were named; and, unless `none` is among them, `defaults` and all that promotions were judged on. */
export function heldOutIn({ app }: Context, { eval: given = [] }: HeldOutOptions, defaults: SuiteAt[] = []): HeldOut {
  const heldOut = new HeldOut();
  const skipsDefaults = given.includes("none");
  for (const { suite, path } of [...given.filter((each) => each !== "none"), ...(skipsDefaults ? [] : defaults)])
    for (const item of loadSuite(suite, path, framingOf(suite, {})).items)
      heldOut.add(`${item.id} of ${suite}`, requireMarks(suite, item, app.advisories));
  if (!skipsDefaults)
    for (const { mark, usedBy } of new TrainingLedger(app.store).heldOut()) heldOut.add(usedBy, [mark]);
  return heldOut;
}
