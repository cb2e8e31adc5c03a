import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { ROOT } from "./files.js";

assert.ok(process.env.COFFERDAM_HOME, "Run this through `npm test`, which starts the engines.");

export const HOME = process.env.COFFERDAM_HOME;
export const ENGINES = { podman: process.env.DOCKER_HOST, docker: process.env.TEST_DOCKER };
export const SMALL_MODEL = join(HOME, "models/smollm2-135m.gguf");

export function start(args, env = {}, program = join(ROOT, "dist/cli/main.js")) {
  const child = spawn(program, args, { env: { ...process.env, ...env }, stdio: ["ignore", "pipe", "pipe"] });
  const output = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"]) {
    child[name].setEncoding("utf8").on("data", (text) => {
      output[name] += text;
    });
  }
  return { child, output, ended: once(child, "close").then(([status]) => ({ status, ...output })) };
}

/** Runs a command with --json, which must leave exactly one JSON value on stdout. */
export async function cofferdam(args, env, program) {
  const result = await start([...args, "--json"], env, program).ended;
  assert.match(result.stdout, /^\{/, result.stderr);
  return { ...result, json: JSON.parse(result.stdout) };
}

export async function until(condition) {
  for (let tries = 0; !(await condition()); tries++) {
    assert.ok(tries < 3000, `never came true: ${condition}`);
    await sleep(100);
  }
}

/** The check that stopped a verification, if one did. */
export const stoppedAt = ({ checks }) => checks.find(({ status }) => status === "failed" || status === "inconclusive");
