import { oneLine } from "../../base/text.js";
import type { Aim } from "./aim.js";
import type { Probe } from "./probes.js";

/** Which slots of the patched build any input has reached. */
export class Reached {
  readonly #slots = new Set<number>();

  add(hits: Uint32Array): void {
    for (let at = 0; at < hits.length; at += 2) this.#slots.add(hits[at] ?? 0);
  }

  has(slot: number): boolean {
    return this.#slots.has(slot);
  }
}

function whatIsMissing({ slot, kind, text }: Probe, reached: Reached): string | undefined {
  const written = `\`${oneLine(text, 80)}\``;
  if (kind !== "condition")
    return reached.has(slot) ? undefined : `reached ${kind === "case" ? written : "the error handler"}`;
  if (!reached.has(slot) && !reached.has(slot + 1)) return `reached ${written}`;
  if (!reached.has(slot)) return `made ${written} true`;
  return reached.has(slot + 1) ? undefined : `made ${written} false`;
}

/**
 * The patch's own branches that were not taken both ways. `trusted` are the probes of the unpatched source and of the
 * reference fix: a branch that one of those has in the same file was only moved, or is upstream's too.
 */
export function untakenBranches(aim: Aim, trusted: Probe[], reached: Reached): string[] {
  const nameOf = ({ path, kind, text }: Probe): string => [path, kind, text].join(" ");
  const known = new Set(trusted.map(nameOf));
  return aim.written.flatMap((probe) => {
    const missing = known.has(nameOf(probe)) ? undefined : whatIsMissing(probe, reached);
    return missing ? [`No input ${missing} at ${probe.path}:${probe.from}.`] : [];
  });
}
