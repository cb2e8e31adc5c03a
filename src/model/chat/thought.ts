// A thinking model's reply begins with a thought between these tags. No grammar or stop sequence applies inside it.

export const THOUGHT_START = "<think>";
export const THOUGHT_END = "</think>";

/** The tokens that a thought may take, by OpenAI's `reasoning_effort`. */
export const EFFORTS = { none: 0, minimal: 256, low: 1024, medium: 4096, high: 16_384, xhigh: 32_768 };

/** A quarter of the reply's tokens is kept for the answer. */
export const thoughtWithin = (wanted: number, maxTokens: number): number =>
  Math.min(wanted, Math.ceil(0.75 * maxTokens));

/** Templates differ in whether their prompt opens the thought. This one ends inside it, or else past it. */
export function withThought(prompt: string, thinks: boolean): string {
  const isOpen = prompt.trimEnd().endsWith(THOUGHT_START);
  if (thinks) return isOpen ? prompt : `${prompt}${THOUGHT_START}\n`;
  return isOpen ? `${prompt}\n${THOUGHT_END}\n\n` : prompt;
}
