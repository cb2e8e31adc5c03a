/** Ten times what the unpatched build took, so that a patch that hangs is stopped long before the task's limit. */
export function allowance(baselineSeconds: number, limit: number): number {
  return Math.min(limit, Math.max(30, 10 * baselineSeconds));
}
