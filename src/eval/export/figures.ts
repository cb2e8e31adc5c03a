import type { Estimate, EvalRun } from "../shapes.js";

// How the terminal and the report word a run's figures.

export const percent = (share: number): string => `${(100 * share).toFixed(1)}%`;

export function withInterval({ value, interval: [low, high], points }: Estimate & { points?: boolean }): string {
  const shown = points ? (each: number): string => each.toFixed(2) : percent;
  return `${shown(value)} (${shown(low)} to ${shown(high)})`;
}

export function duration(seconds: number): string {
  if (seconds < 90) return `${seconds.toFixed(seconds < 10 ? 1 : 0)} s`;
  return seconds < 5400 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

export function spending({ tokens, modelSeconds, gpuSeconds, cost }: EvalRun["spent"]): string {
  const parts = [
    `${Math.round(tokens).toLocaleString("en")} tokens`,
    `${duration(modelSeconds)} of model time`,
    gpuSeconds > 0 && `${duration(gpuSeconds)} of GPU time`,
    cost !== null && `a cost of ${Number(cost.toPrecision(3))}`,
  ];
  return parts.filter(Boolean).join(", ");
}

/** The solved rate, then the suite's own scores, then pass@k. */
export function estimatesOf(run: EvalRun): (Estimate & { name: string; about: string; points?: boolean })[] {
  const { attempts, rule } = run.manifest;
  return [
    {
      name: attempts > 1 ? `solved, selected of ${attempts}` : "solved",
      about: rule,
      value: run.rate,
      interval: run.interval,
    },
    ...run.scores.map((each) => (each.partial ? { ...each, about: `${each.about}. Of ${each.of}` } : each)),
    ...(attempts > 1 ? run.passAt : []).map(({ k, ...estimate }) => ({
      ...estimate,
      name: `pass@${k}`,
      about: k === 1 ? "One attempt solves it" : `Any of ${k} attempts solves it`,
    })),
  ];
}

export const titleOf = ({ run, manifest: { suite, framing, model, name } }: EvalRun): string =>
  `Run ${run}${name && ` (${name})`}: ${[suite, framing.variant].filter(Boolean).join(" ")}, ${model?.name ?? "supplied answers"}`;

/** Empty when no attempt was cut short. */
export function cutShort({ stops }: EvalRun): string {
  const cut = Object.entries(stops).filter(([stop]) => /_budget$|^context_full$/.test(stop));
  return cut.length > 0
    ? `Attempts that were cut short: ${cut.map(([stop, times]) => `${times} by ${stop}`).join(", ")}.`
    : "";
}
