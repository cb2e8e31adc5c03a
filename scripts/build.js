// Compiles src/ into a clean dist/, so that no file of an earlier build is left to be packed or tested.
import { execFileSync } from "node:child_process";
import { chmodSync, rmSync } from "node:fs";
import { fileURLToPath } from "node:url";

const root = fileURLToPath(new URL("..", import.meta.url));
rmSync(`${root}dist`, { recursive: true, force: true });
execFileSync(`${root}node_modules/.bin/tsc`, { cwd: root, stdio: ["ignore", 2, 2] });
chmodSync(`${root}dist/cli/main.js`, 0o755);
