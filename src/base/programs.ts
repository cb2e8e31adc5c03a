import { spawn } from "node:child_process";
import { accessSync, constants } from "node:fs";
import { delimiter, join } from "node:path";
import { Fault } from "./errors.js";

export function findProgram(name: string): string | undefined {
  const folders = [...(process.env.PATH ?? "").split(delimiter), "/usr/sbin", "/sbin"].filter(Boolean);
  return folders
    .map((folder) => join(folder, name))
    .find((path) => {
      try {
        accessSync(path, constants.X_OK);
        return true;
      } catch {
        return false;
      }
    });
}

/** Runs a program of the host, without a shell, and returns its standard output. */
export function runProgram(
  [program, ...args]: readonly [string, ...string[]],
  options: { signal?: AbortSignal; cwd?: string } = {},
): Promise<string> {
  return new Promise((resolve, reject) => {
    const child = spawn(program, args, { ...options, stdio: ["ignore", "pipe", "pipe"] });
    let stdout = "";
    let stderr = "";
    let failure = "";
    child.stdout.setEncoding("utf8").on("data", (text: string) => {
      stdout += text;
    });
    child.stderr.setEncoding("utf8").on("data", (text: string) => {
      stderr = (stderr + text).slice(-2000);
    });
    child.on("error", (error) => {
      failure = error.message;
    });
    child.on("close", (status) => {
      if (status === 0) return resolve(stdout);
      const cause = failure || `exit status ${status}\n${stderr.trim() || stdout.slice(-2000).trim()}`;
      reject(new Fault("program_failed", `\`${[program, ...args].join(" ")}\` failed: ${cause}`));
    });
  });
}
