import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { type ErrorCode, Fault } from "../../base/errors.js";
import type { Prompter } from "../../setup/packages.js";
import type { InstallSettings } from "./site.js";

export function variablesOf({ home, engine, cpu }: InstallSettings): Record<string, string> {
  return { COFFERDAM_HOME: home, ...(engine && { DOCKER_HOST: engine }), ...(cpu && { COFFERDAM_GPU: "off" }) };
}

/** Node's own `uid` option would drop the group that opens the engine's socket. */
export const asAccount = ({ account, home }: InstallSettings): string[] =>
  account ? ["setpriv", "--reuid", account, "--regid", account, "--init-groups", "env", `HOME=${home}`] : [];

/**
 * Runs a command of a release, as the service's account, and returns its JSON. Root itself never writes in the home,
 * and each release reads the home with its own code.
 */
export async function inRelease<T>(
  folder: string,
  settings: InstallSettings,
  args: string[],
  { signal, say }: Prompter,
): Promise<T> {
  const [program = "", ...rest] = [...asAccount(settings), join(folder, "cofferdam"), ...args, "--json"];
  const env = { ...process.env, DOCKER_HOST: "", ...variablesOf(settings) };
  const child = spawn(program, rest, { env, signal, cwd: "/", stdio: ["ignore", "pipe", "pipe"] });
  const errorLines: string[] = [];
  createInterface(child.stderr).on("line", (line) => (/^ {2}\w/.test(line) ? say(line.trim()) : errorLines.push(line)));
  const [output] = await Promise.all([text(child.stdout), once(child, "close")]);
  if (!output.endsWith("}\n"))
    throw new Fault("program_failed", `The release in ${folder} does not run. ${errorLines.slice(-8).join("\n")}`);
  const result = JSON.parse(output) as T & { error?: { code: ErrorCode; message: string } };
  if (result.error) throw new Fault(result.error.code, result.error.message);
  return result;
}
