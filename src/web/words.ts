import type { CasePriority, CaseState, Role } from "#api";

export type Tone = "good" | "warn" | "bad" | "busy" | "plain";

export const ROLES: Role[] = ["viewer", "analyst", "approver", "admin"];
export const PRIORITIES: CasePriority[] = ["low", "normal", "high", "urgent"];

export const STATES: Record<CaseState, [label: string, Tone]> = {
  queued: ["Queued", "plain"],
  running: ["Running", "busy"],
  in_review: ["In review", "busy"],
  not_affected: ["Not affected", "plain"],
  blocked: ["Needs input", "warn"],
  not_fixed: ["Not fixed", "bad"],
  failed: ["Failed", "bad"],
  approved: ["Approved", "good"],
  rejected: ["Rejected", "bad"],
  cancelled: ["Cancelled", "plain"],
};

const TONES: Record<string, Tone> = {
  passed: "good",
  taken: "good",
  verified: "good",
  active: "good",
  ready: "good",
  installed: "good",
  done: "good",
  inconclusive: "warn",
  unknown: "warn",
  affected: "warn",
  locked: "warn",
  degraded: "warn",
  refused: "warn",
  failed: "bad",
  rejected: "bad",
  damaged: "bad",
  down: "bad",
  invited: "busy",
  loading: "busy",
  starting: "busy",
};
export const toneOf = (status = ""): Tone => TONES[status] ?? STATES[status as CaseState]?.[1] ?? "plain";

export const label = (word: string): string => word.charAt(0).toUpperCase() + word.slice(1).replaceAll("_", " ");
export const count = (amount: number, noun: string): string =>
  `${amount.toLocaleString("en")} ${noun}${amount === 1 ? "" : "s"}`;

export function size(bytes: number): string {
  const power = Math.min(3, Math.floor(Math.log2(Math.max(1, bytes)) / 10));
  return `${(bytes / 1024 ** power).toFixed(power > 0 ? 1 : 0)} ${["B", "KiB", "MiB", "GiB"][power]}`;
}

export const daysSince = (time: string): number =>
  Math.max(0, Math.floor((Date.now() - Date.parse(time)) / 86_400_000));

export function ago(time: string): string {
  const minutes = Math.floor((Date.now() - Date.parse(time)) / 60_000);
  if (minutes < 1) return "just now";
  if (minutes < 60) return `${minutes} min ago`;
  return minutes < 1440 ? `${Math.floor(minutes / 60)} h ago` : time.slice(0, 10);
}

export const stamp = (time: string): string => `${time.slice(0, 19).replace("T", " ")} UTC`;
