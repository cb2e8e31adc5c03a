import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { findProgram, runProgram } from "../base/programs.js";
import { installPackages, type Prompter } from "./packages.js";

const moduleFolder = (): string => dirname(createRequire(import.meta.url).resolve("better-sqlite3/package.json"));

/** Tried in another process, since Node remembers a native module that failed to load. */
export function sqliteLoads(): Promise<boolean> {
  return runProgram([process.execPath, "-e", "new (require(process.argv[1]))(':memory:')", moduleFolder()]).then(
    () => true,
    () => false,
  );
}

/** Runs better-sqlite3's install step, which npm skips when scripts are off. It fetches a binary, or else compiles. */
export async function ensureSqlite(prompter: Prompter): Promise<void> {
  if (await sqliteLoads()) return;
  prompter.say("building the SQLite module");
  // Node's own headers save node-gyp a download.
  const prefix = dirname(dirname(process.execPath));
  const headers = existsSync(join(prefix, "include/node/node.h")) ? [`npm_config_nodedir=${prefix}`] : [];
  const build = (): Promise<string> =>
    runProgram(["env", "JOBS=max", ...headers, "npm", "run", "install", "--prefix", moduleFolder()], {
      signal: prompter.signal,
    });
  try {
    await build();
  } catch (error) {
    if (["g++", "make", "python3"].every(findProgram) || prompter.signal.aborted) throw error;
    const names = { apt: ["g++", "make", "python3"], dnf: ["gcc-c++", "make", "python3"] };
    await installPackages(prompter, "a compiler for the SQLite module", names);
    await build();
  }
}
