import type { Estimate } from "./shapes.js";

const Z = 1.959963984540054;

export const sum = (values: number[]): number => values.reduce((total, value) => total + value, 0);
export const mean = (values: number[]): number => sum(values) / (values.length || 1);

/** The mean of values from 0 to 1, with Wilson's interval. For values between the two it is too wide, never too narrow. */
export function share(values: number[]): Estimate {
  const n = values.length;
  const p = mean(values);
  if (n === 0) return { value: 0, interval: [0, 1] };
  const centre = p + Z ** 2 / (2 * n);
  const margin = Z * Math.sqrt((p * (1 - p)) / n + Z ** 2 / (4 * n ** 2));
  const scale = 1 + Z ** 2 / n;
  return { value: p, interval: [p === 0 ? 0 : (centre - margin) / scale, p === 1 ? 1 : (centre + margin) / scale] };
}

/** The mean of values of 0 or more, with the normal interval. */
export function average(values: number[]): Estimate {
  const value = mean(values);
  const variance = sum(values.map((each) => (each - value) ** 2)) / Math.max(1, values.length - 1);
  const margin = Z * Math.sqrt(variance / (values.length || 1));
  return { value, interval: [Math.max(0, value - margin), value + margin] };
}

/** The chance that k attempts, drawn from these n, hold one of the c that passed: the unbiased estimate of pass@k. */
export function passAt(k: number, n: number, c: number): number {
  let allFail = 1;
  for (let drawn = 0; drawn < k; drawn++) allFail *= Math.max(0, n - c - drawn) / (n - drawn);
  return 1 - allFail;
}

/** The exact two-sided probability of a split this uneven, if ups and downs were equally likely. */
export function signTest(ups: number, downs: number): number {
  const n = ups + downs;
  // In logarithms, since 2 to the -n is zero past 1,074.
  let term = -n * Math.LN2;
  let tail = 0;
  for (let k = 0; k <= Math.min(ups, downs); k++) {
    tail += Math.exp(term);
    term += Math.log((n - k) / (k + 1));
  }
  return Math.min(1, 2 * tail);
}

/** The mean of paired differences from -1 to 1. The interval is Agresti and Min's: half a pair is added to each of the four outcomes. */
export function pairedDifference(differences: number[]): Estimate {
  const n = differences.length + 2;
  const centre = sum(differences) / n;
  const margin = Z * Math.sqrt(((sum(differences.map((each) => each ** 2)) + 1) / n - centre ** 2) / n);
  return { value: mean(differences), interval: [Math.max(-1, centre - margin), Math.min(1, centre + margin)] };
}
