import { execFileSync } from "node:child_process";

const PAGE_BITS = 12;
const SAMPLES = 24;

/** The fewest bits of randomisation that spread these addresses so far. */
export function bitsSpreading(addresses: number[]): number {
  return Math.max(0, Math.ceil(Math.log2(Math.max(...addresses) - Math.min(...addresses))) - PAGE_BITS);
}

/** `vm.mmap_rnd_bits`, which only root may read, as the places of new processes' last libraries show it. */
export function addressBits(): number {
  const script = `for _ in $(seq ${SAMPLES}); do grep '/ld-' /proc/self/maps | head -n 1; done`;
  const starts = execFileSync("sh", ["-c", script], { encoding: "utf8" }).match(/^[\da-f]+/gm) ?? ["0"];
  return bitsSpreading(starts.map((start) => Number.parseInt(start, 16)));
}
