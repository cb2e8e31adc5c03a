import { clip, count } from "../../base/text.js";
import type { Baseline } from "../../verifier/baseline/record.js";
import type { Prepared } from "../../verifier/prepare.js";
import type { Expectation } from "../../verifier/suite.js";
import type { CheckName, Verdict } from "../../verifier/verdict.js";
import type { Proof } from "../shapes.js";

const total = (tally: Expectation["mustPass"]): number => tally.reduce((sum, [, times]) => sum + times, 0);

function describeSuite({ mustPass, mayFail }: Expectation): string {
  if (mustPass.length === 0) return "the test command passed";
  return `${count(total(mustPass), "test")} passed${mayFail.length > 0 ? `, ${total(mayFail)} failed` : ""}`;
}

/** What preparing found on the unpatched build. Held-out tests are measured on the reference fix, so they have no figure here. */
function before({
  buildSeconds,
  reproducer,
  regression,
  variants,
  behaviour,
  derived,
  fuzzed,
}: Baseline): Partial<Record<CheckName, string>> {
  const flawed = variants.filter(([, showed]) => showed).length + (derived?.variants.length ?? 0);
  const harmless = behaviour.length + (derived?.neighbours.length ?? 0);
  return {
    build: buildSeconds < 0.05 ? undefined : `built in ${buildSeconds.toFixed(1)} s`,
    reproducer: reproducer && `failed: ${reproducer.signature}`,
    regression: describeSuite(regression),
    variants: flawed > 0 ? `${count(flawed, "variant")} failed` : undefined,
    behaviour: harmless > 0 ? `recorded the output for ${count(harmless, "harmless input")}` : undefined,
    search: derived && `${derived.tried} tries gave ${count(derived.search.seeds.length, "seed")}`,
    fuzz: fuzzed && (fuzzed.crash ? "the fuzz target showed the flaw" : "the fuzz target ran"),
  };
}

/** Each check, before and after the patch. */
export function proofOf(
  title: string,
  { task, image, checks }: Verdict,
  { baseline, task: { build, regression } }: Prepared,
): Proof {
  const unpatched = before(baseline);
  const questions = checks.flatMap((check) => check.questions ?? []).map(({ id }) => id);
  return {
    title: title.charAt(0).toUpperCase() + title.slice(1),
    task,
    image,
    commands: { build: build ?? null, test: regression.run },
    questions: questions.length > 0 ? questions : undefined,
    checks: checks.map(({ name, status, seconds, detail, evidence }) => ({
      name,
      status,
      seconds,
      before: unpatched[name] ?? "",
      beforeOutput: name === "reproducer" && baseline.reproducer ? clip(baseline.reproducer.output, 4000) : undefined,
      after: name === "reproducer" && status === "passed" ? "cured" : detail,
      afterOutput: evidence,
    })),
  };
}
