import type { JSX } from "preact";
import type { Estimate, EvalRun } from "#api";

export const percent = (share: number): string => `${(100 * share).toFixed(1)}%`;

export function duration(seconds: number): string {
  if (seconds < 90) return `${seconds.toFixed(seconds < 10 ? 1 : 0)} s`;
  return seconds < 5400 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

export const suiteOf = ({ manifest: { suite, framing } }: EvalRun): string =>
  [suite, framing.variant].filter(Boolean).join(" ");
export const modelOf = ({ manifest }: EvalRun): string => manifest.model?.name ?? "Supplied answers";
export const transcriptsOf = (run: number, task: string): string => `#/runs/${run}?${new URLSearchParams({ task })}`;

export function Figure({ value, interval: [low, high], points }: Estimate & { points?: boolean }): JSX.Element {
  const shown = points ? (each: number): string => each.toFixed(2) : percent;
  return (
    <span class="nowrap">
      <strong>{shown(value)}</strong>{" "}
      <span class="quiet">
        {shown(low)} to {shown(high)}
      </span>
    </span>
  );
}

/** A share with its interval. `signed` puts zero in the middle, for a difference. The figures stand beside it. */
export function Bar({ value, interval, signed }: Estimate & { signed?: boolean }): JSX.Element {
  const x = (share: number): number => 1 + 198 * (signed ? (1 + share) / 2 : share);
  const [low, high] = interval.map(x);
  return (
    <svg class="bar" viewBox="0 0 200 16" aria-hidden="true">
      <rect class="track" width="200" height="16" rx="3" />
      <rect class="value" x={Math.min(x(0), x(value))} width={Math.abs(x(value) - x(0))} height="16" />
      {signed && <path class="zero" d="M100 0v16" />}
      <path class="range" d={`M${low} 4v8m0-4H${high}m0-4v8`} />
    </svg>
  );
}

/** pass@k for each k, with the rate of the selected attempt as a line across it. */
export function PassChart({ passAt, rate }: EvalRun): JSX.Element {
  const top = Math.min(1, Math.ceil(10 * Math.max(...passAt.map(({ interval }) => interval[1]))) / 10);
  const x = (at: number): number => 70 + (310 * at) / (passAt.length - 1);
  const y = (share: number): number => 150 - (135 * share) / top;
  const line = (pick: (estimate: Estimate) => number): string[] =>
    passAt.map((each, at) => `${x(at)},${y(pick(each))}`);
  const label = `${passAt.map(({ k, value }) => `pass@${k} is ${percent(value)}`).join(", ")}. The selected attempt solves ${percent(rate)}.`;
  return (
    <svg class="chart" viewBox="0 0 420 180" role="img" aria-label={label}>
      {[0, top / 2, top].map((share) => (
        <g key={share}>
          <path class="grid" d={`M50 ${y(share)}H400`} />
          <text x="44" y={y(share) + 4} text-anchor="end">
            {Math.round(100 * share)}%
          </text>
        </g>
      ))}
      <polygon
        class="band"
        points={[...line(({ interval }) => interval[0]), ...line(({ interval }) => interval[1]).reverse()].join(" ")}
      />
      <path class="selected" d={`M50 ${y(rate)}H400`} />
      <polyline class="curve" points={line(({ value }) => value).join(" ")} />
      {passAt.map(({ k, value }, at) => (
        <g key={k}>
          <circle cx={x(at)} cy={y(value)} r="3.5" />
          <text x={x(at)} y="170" text-anchor="middle">
            k = {k}
          </text>
        </g>
      ))}
    </svg>
  );
}
