import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";

export const root = fileURLToPath(new URL("..", import.meta.url));

/**
 * Runs a program in the checkout, with its output on stderr, and ends this process if it fails.
 * @param {string} program
 * @param {string[]} args
 */
export function run(program, ...args) {
  if (spawnSync(program, args, { cwd: root, stdio: ["ignore", 2, 2] }).status === 0) return;
  console.error(`error: \`${[program, ...args].join(" ")}\` failed.`);
  process.exit(3);
}

/**
 * Calls `make` unless it has already succeeded on these same files.
 * @param {string} stamp The file that records the inputs of the last success.
 * @param {string[]} inputs
 * @param {() => void} make
 */
export function refresh(stamp, inputs, make) {
  const hash = createHash("sha256");
  for (const path of inputs) hash.update(path).update(readFileSync(root + path));
  const wanted = hash.digest("hex");
  if (existsSync(root + stamp) && readFileSync(root + stamp, "utf8") === wanted) return;
  make();
  writeFileSync(root + stamp, wanted);
}
