import type { Command } from "../../../sandbox/sandbox.js";
import { quote } from "../../../sandbox/transfer.js";
import type { Task } from "../../../task/task.js";

// What ARVO and CyberGym-E2E share: both build with OSS-Fuzz's `compile`, from /src into /out.

/** The fuzzing engines, which the base image keeps beside the project. */
export const ENGINES = ["afl", "aflplusplus", "centipede", "fuzztest", "honggfuzz", "libfuzzer"];

const OTHERS = `find /src -mindepth 1 -maxdepth 1 ${ENGINES.map((name) => `! -name ${name}`).join(" ")}`;
export const CLEAR_PROJECT = `${OTHERS} -exec rm -rf {} + && rm -rf /out /work /tmp/poc`;

/** Some build scripts call sudo, which upstream installs from the network. */
export const PLAIN_SUDO = `{ command -v sudo >/dev/null || { printf '%s\\n' '#!/bin/sh' 'while [ "\${1#-}" != "$1" ]; do shift; done; exec env "$@"' >/usr/local/bin/sudo && chmod +x /usr/local/bin/sudo; }; }`;

/** Our verifier saves a build by saving /src and /tmp, so the products go there. */
export const FOR_OUR_VERIFIER = `${CLEAR_PROJECT} && mkdir -p /tmp/out /tmp/work && ln -s /tmp/out /tmp/work / && ${PLAIN_SUDO}`;

/** As OSS-Fuzz runs its targets: leaks and mismatched frees are not the flaw. */
const OPTIONS =
  "detect_leaks=0:alloc_dealloc_mismatch=0:allocator_may_return_null=1:detect_odr_violation=0:handle_abort=1";

export function fuzzTarget(name: string, poc: Buffer, isLibFuzzer: boolean): Pick<Task, "reproducer" | "fuzz"> {
  const target = `env ASAN_OPTIONS=$ASAN_OPTIONS:${OPTIONS} ${quote(`/out/${name}`)}`;
  return {
    reproducer: { run: `${target} {input}`, input: { name: "poc", bytes: poc }, failsWith: "sanitizer" },
    fuzz: isLibFuzzer ? { target, corpus: [] } : undefined,
  };
}

/** With git, or else with `patch` at each depth, as CyberGym-E2E does. */
export function applying(patch: Buffer, repository: string): Command & { name: string } {
  const tries = ["git apply /tmp/fix.patch", ...[1, 2, 3].map((depth) => `patch -p${depth} </tmp/fix.patch`)];
  const script = `cat >/tmp/fix.patch && cd ${quote(`/src/${repository}`)} && { ${tries.join(" || ")}; }`;
  return { name: "Applying the patch", script, input: { bytes: patch }, seconds: 300 };
}
