import { Fault } from "../base/errors.js";
import { findProgram, runProgram } from "../base/programs.js";

/** How set-up talks to the person who runs it. */
export interface Prompter {
  signal: AbortSignal;
  say(step: string): void;
  confirm(question: string): Promise<boolean>;
}

export const isRoot = (): boolean => process.getuid?.() === 0;

/** Installs packages from the system's own sources, after asking. */
export async function installPackages(
  prompter: Prompter,
  purpose: string,
  names: { apt: string[]; dnf: string[] },
): Promise<void> {
  const apt = findProgram("apt-get");
  const install = apt
    ? ["apt-get", "install", "-y", "--no-install-recommends", ...names.apt]
    : ["dnf", "install", "-y", ...names.dnf];
  const shown = [...(isRoot() ? [] : ["sudo"]), ...install].join(" ");
  if (!apt && !findProgram("dnf")) {
    throw new Fault(
      "not_set_up",
      `Cofferdam needs ${purpose}. Install ${names.dnf.join(", ")}, then run set-up again.`,
    );
  }
  if (!(await prompter.confirm(`Cofferdam needs ${purpose}. Run \`${shown}\`?`))) {
    throw new Fault("not_set_up", `Cofferdam needs ${purpose}. Run \`${shown}\`, or run set-up again with --yes.`);
  }
  prompter.say(`installing ${(apt ? names.apt : names.dnf).join(", ")}`);
  const asRoot = (command: string[]): Promise<string> => {
    // Another installer, such as the system's own updates, may hold apt's lock for a while.
    const quiet = [
      "env",
      "DEBIAN_FRONTEND=noninteractive",
      ...command,
      ...(apt ? ["-oDPkg::Lock::Timeout=600"] : []),
    ] as const;
    return runProgram(isRoot() ? quiet : ["sudo", ...quiet]);
  };
  // One unreachable source fails the update, though the packages may come from another.
  if (apt) await asRoot(["apt-get", "update"]).catch(() => undefined);
  await asRoot(install);
}
