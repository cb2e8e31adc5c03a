import { basename } from "node:path";
import { byNumber } from "../../eval/files.js";
import type { Binary } from "./elf.js";

/** The newest symbol version of each kind that a target's own libraries have. */
const TARGETS = {
  rhel9: { GLIBC: "2.34", GLIBCXX: "3.4.29", CXXABI: "1.3.13", GCC: "7.0.0" },
  "ubuntu22.04": { GLIBC: "2.35", GLIBCXX: "3.4.30", CXXABI: "1.3.13", GCC: "12.0.0" },
  "ubuntu24.04": { GLIBC: "2.39", GLIBCXX: "3.4.33", CXXABI: "1.3.15", GCC: "14.0.0" },
};
export type TargetSystem = keyof typeof TARGETS;
export const TARGET_NAMES = Object.keys(TARGETS) as [TargetSystem, ...TargetSystem[]];

/**
 * Libraries that every target or its GPU driver has. Only one of the two CUDA builds needs CUDA 13; without it, the
 * other is tried.
 */
const ON_THE_HOST = /^(lib(c|m|dl|rt|pthread|util|gcc_s|stdc\+\+|cuda)\.so|ld-linux|lib(cudart|cublas)\.so\.13$)/;

function parse(version: string): [kind: string, number: string] | undefined {
  // Packed relocations came with glibc 2.36.
  const [, kind, number] = /^([A-Z]+)_(\d[\d.]*)$/.exec(version.replace("GLIBC_ABI_DT_RELR", "GLIBC_2.36")) ?? [];
  return kind && number ? [kind, number] : undefined;
}

export function newestOf(kind: string, binaries: Binary[]): string | undefined {
  const numbers = binaries
    .flatMap(({ needs }) => needs.map(parse))
    .flatMap((each) => (each?.[0] === kind ? each[1] : []));
  return numbers.sort(byNumber).at(-1);
}

/** Why these binaries, by path, would not run on the targets. A library that is among them stands in for the host's. */
export function incompatibilities(binaries: Map<string, Binary>, targets: TargetSystem[], machine: string): string[] {
  const carried = new Set([...binaries.keys()].map((path) => basename(path)));
  const defined = new Set([...binaries.values()].flatMap(({ defines }) => defines));
  return [...binaries].flatMap(([path, binary]) => {
    if (binary.machine !== machine) return `${path} is built for ${binary.machine}, not ${machine}.`;
    const absent = binary.libraries.filter((name) => !carried.has(name) && !ON_THE_HOST.test(name));
    const withHostNeeds = { ...binary, needs: binary.needs.filter((version) => !defined.has(version)) };
    const newer = targets.flatMap((target) =>
      Object.entries(TARGETS[target]).flatMap(([kind, has]) => {
        const needed = newestOf(kind, [withHostNeeds]);
        return needed && byNumber(needed, has) > 0 ? `${path} needs ${kind}_${needed}, and ${target} has ${has}.` : [];
      }),
    );
    return [...absent.map((name) => `${path} needs ${name}, which a target may lack.`), ...newer];
  });
}

/** Node's even releases are kept until the end of April, three years on. Up to 25, odd ones ended after eight months. */
export function endOfLife(version: string): string | undefined {
  const major = Number.parseInt(version, 10);
  if (major > 26) return undefined;
  return major % 2 === 0 ? `${2016 + major / 2}-04-30` : `${2013.5 + major / 2}-06-01`;
}
