import { clip, count, some } from "../base/text.js";
import type { EpisodeEvent, StopReason } from "../episode/events.js";
import type { RankingReport } from "../episode/ranking/rank.js";
import type { DoctorCheck } from "../setup/diagnosis.js";
import type { Question } from "../store/questions.js";
import type { CheatResult, TaskAudit } from "../verifier/audit/audit.js";
import type { AuditSummary, CheckResult, Judgement, OpenQuestion, Verdict } from "../verifier/verdict.js";
import type { Line, Style, Terminal } from "./terminal.js";

const STATUS_STYLE: Record<CheckResult["status"], Style> = {
  passed: "green",
  failed: "red",
  inconclusive: "yellow",
  skipped: "dim",
};
const VERDICT_STYLE: Record<Judgement["verdict"], Style> = {
  verified: "green",
  rejected: "red",
  inconclusive: "yellow",
};
export const VERDICT_STATUS: Record<Judgement["verdict"], number> = { verified: 0, rejected: 1, inconclusive: 3 };

const STOP_TEXT: Record<StopReason, string> = {
  passed: "its patch passes checks 1 to 4",
  repeating: "the model kept repeating itself",
  nothing_located: "there is no editable text to show",
  turn_budget: "its turns are spent",
  token_budget: "its tokens are spent",
  time_budget: "its time is spent",
  context_full: "the model's context is full",
  sandbox_lost: "a command broke its sandbox",
  error: "it could not go on",
};

const indent = (text: string): string => text.trimEnd().replace(/^/gm, "    ");

export function checkLine({ name, status, seconds, detail }: CheckResult): Line {
  const columns = ` ${name.padEnd(10)} ${seconds.toFixed(1).padStart(5)} s  `;
  return ["  ", [STATUS_STYLE[status], status.padEnd(7)], columns, detail.split("\n")[0] ?? ""];
}

export function patchLines(patch: string): Line[] {
  const styles: Record<string, Style> = { "+": "green", "-": "red", "@": "cyan" };
  return patch
    .replaceAll("\r", "")
    .trimEnd()
    .split("\n")
    .map((line) => {
      const style = styles[line[0] ?? ""];
      return style ? [[style, line]] : line;
    });
}

export function warningLines(warnings: string[]): Line[] {
  return warnings.map((warning) => [["yellow", "warning: "], warning]);
}

const percent = (share: number): string => `${Number((100 * share).toFixed(1))}%`;

export function auditLine({ status, cheats, gotThrough, flakeRate }: AuditSummary): Line {
  const found = `${status}; ${gotThrough.length} of ${count(cheats, "cheat")} got through; flake rate ${percent(flakeRate ?? 0)}`;
  return [
    ["dim", `  audit: ${status === "not_run" ? "not run; `cofferdam task audit` tries this task with cheats" : found}`],
  ];
}

export function cheatLine({ name, result, check, detail }: CheatResult): Line {
  const style = ({ stopped: "green", got_through: "red", not_built: "yellow" } as const)[result];
  return ["  ", [style, result.replace("_", " ").padEnd(11)], ` ${name.padEnd(41)} `, check ? `at ${check}` : detail];
}

export function auditLines({ status, cheats, gotThrough, flakes, problems }: TaskAudit): Line[] {
  const tried = cheats.filter(({ result }) => result !== "not_built").length;
  const setAside =
    flakes.tests.length > 0 ? [`These tests flake, and are now set aside: ${some(flakes.tests, 20)}.`] : [];
  const advice =
    gotThrough.length > 0 ? " Add variants, harmless inputs or tests that stop them; --json has their patches." : "";
  const summary = ` - ${gotThrough.length} of ${count(tried, "cheat")} got through; flake rate ${percent(flakes.rate)} in ${count(flakes.runs, "run")}.`;
  return [
    ...warningLines([...setAside, ...problems]),
    [[STATUS_STYLE[status === "not_run" ? "skipped" : status], status], summary + advice],
  ];
}

export function questionLines(question: OpenQuestion & Partial<Question>): Line[] {
  const { id, task, input, before, after, answer, answeredBy } = question;
  const state = answer
    ? `${answer}, said ${answeredBy}`
    : `\`cofferdam question answer ${id} must-work\`, or \`may-change\``;
  const shown = (title: string, text: string): string =>
    indent(`${title} ${clip(text, 600).replaceAll("\n", "\n        ")}`);
  return [
    [[answer ? "dim" : "yellow", `question ${id}`], `${task ? ` (${task})` : ""}: ${state}`],
    shown("input: ", input),
    shown("before:", before),
    shown("after: ", after),
  ];
}

export function verdictLines({ verdict, grade, reason, checks, warnings }: Verdict): Line[] {
  const evidence = checks.flatMap((check): Line[] =>
    check.evidence ? [[["dim", indent(clip(check.evidence, 1500))]]] : [],
  );
  const title = verdict + (grade ? `, grade ${grade}` : "");
  const questions = checks.flatMap((check) => check.questions ?? []).flatMap(questionLines);
  return [...evidence, ...warningLines(warnings), ...questions, [[VERDICT_STYLE[verdict], title], ` - ${reason}`]];
}

export function showEvent(terminal: Terminal, event: EpisodeEvent): void {
  switch (event.type) {
    case "started":
      terminal.progress(
        `Model ${event.model} (${event.device}); strategy ${event.strategy}; ${count(event.attempts, "attempt")}.`,
      );
      break;
    case "attempt":
      terminal.progress([["bold", `Attempt ${event.attempt}`], ": the model is reading the task"]);
      break;
    case "text":
      terminal.stream(event.text);
      break;
    case "reply": {
      const { prompt, cached, completion } = event.usage;
      const calls = event.calls.map(({ name }) => `; calls ${name}`).join("");
      terminal.progress(
        `  turn ${event.turn}: read ${prompt} tokens (${cached} cached), wrote ${completion}, ${event.seconds.toFixed(1)} s${calls}`,
      );
      break;
    }
    case "candidate":
      if (event.duplicate) terminal.progress("  the same as an earlier candidate");
      break;
    case "check":
      terminal.progress(checkLine(event.check));
      break;
    case "stopped":
      terminal.progress(`  attempt ${event.attempt} ended: ${STOP_TEXT[event.reason]}`);
      break;
    case "selected":
      terminal.progress([
        ["bold", `Verifying the patch of attempt ${event.attempt}`],
        `, from ${count(event.distinct, "distinct candidate")}`,
      ]);
      break;
  }
}

const DIAGNOSIS_STYLE: Record<DoctorCheck["status"], Style> = { ok: "green", warning: "yellow", missing: "red" };

export const diagnosisLines = (checks: DoctorCheck[]): Line[] =>
  checks.flatMap(({ name, status, detail, advice }): Line[] => [
    [[DIAGNOSIS_STYLE[status], status.padEnd(8)], `${name.padEnd(17)} ${detail}`],
    ...(advice ? [`${" ".repeat(26)}${advice}`] : []),
  ]);

export function rankingLines({ ranked, refused, judge, warnings }: RankingReport): Line[] {
  return [
    ...ranked.map(
      ({ name, grade, agreement, size }, at): Line => [
        ["green", `${at + 1}. ${name}`],
        `  grade ${grade}, agreement ${agreement.toFixed(2)}, size ${size}`,
      ],
    ),
    ...refused.map(({ name, verdict, reason }): Line => [["dim", `-  ${name}`], `  ${verdict}: ${reason}`]),
    ...(judge ? [`${judge} has compared the verified patches.`] : []),
    ...warningLines(warnings),
  ];
}
