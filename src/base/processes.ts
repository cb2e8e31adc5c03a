import { readFileSync, readlinkSync } from "node:fs";

/** Names one process for good: a process id alone is reused, and means nothing on another boot or namespace. */
export interface ProcessName {
  scope: string;
  pid: number;
  started: string;
}

function currentScope(): string {
  return `${readFileSync("/proc/sys/kernel/random/boot_id", "utf8").trim()} ${readlinkSync("/proc/self/ns/pid")}`;
}

function startTime(pid: number): string | undefined {
  try {
    const stat = readFileSync(`/proc/${pid}/stat`, "utf8");
    const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
    return fields[0] === "Z" ? undefined : fields[19];
  } catch {
    return undefined;
  }
}

export function nameProcess(pid: number): ProcessName {
  return { scope: currentScope(), pid, started: startTime(pid) ?? "" };
}

/** Undefined when the process belongs to another boot, machine or namespace, where we cannot look. */
export function isAlive(name: ProcessName): boolean | undefined {
  return name.scope === currentScope() ? startTime(name.pid) === name.started : undefined;
}
