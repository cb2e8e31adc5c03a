/** A shorter prefix is quicker to evaluate again than to copy from another sequence. */
export const WORTH_COPYING = 32;

export function commonPrefix(a: readonly number[], b: readonly number[]): number {
  const limit = Math.min(a.length, b.length);
  let length = 0;
  while (length < limit && a[length] === b[length]) length++;
  return length;
}
