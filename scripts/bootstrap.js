// Makes a fresh clone able to run, with nothing but Node: installs dependencies and builds, each only when out of
// date. Any arguments are then passed to `cofferdam`.
import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";

const root = fileURLToPath(new URL("..", import.meta.url));

/**
 * @param {string} doing
 * @param {string} stamp The file that records the inputs of the last run.
 * @param {string[]} inputs
 * @param {[string, ...string[]]} command
 */
function refresh(doing, stamp, inputs, [program, ...args]) {
  const hash = createHash("sha256");
  for (const path of inputs) hash.update(path).update(readFileSync(root + path));
  const wanted = hash.digest("hex");
  if (existsSync(root + stamp) && readFileSync(root + stamp, "utf8") === wanted) return;
  console.error(`  ${doing}`);
  if (spawnSync(program, args, { cwd: root, stdio: ["ignore", 2, 2] }).status !== 0) {
    console.error(`error: \`${[program, ...args].join(" ")}\` failed; its output is above.`);
    process.exit(3);
  }
  writeFileSync(root + stamp, wanted);
}

const [major = 0, minor = 0] = process.versions.node.split(".").map(Number);
if (process.platform !== "linux" || major < 20 || (major === 20 && minor < 19)) {
  console.error(
    `error: Cofferdam needs Linux and Node 20.19 or later; this is ${process.platform} with ${process.version}.`,
  );
  process.exit(3);
}

// No dependency's install script runs here. `cofferdam setup` runs the only one that is needed, better-sqlite3's.
refresh(
  "installing dependencies",
  "node_modules/.installed",
  ["package-lock.json"],
  ["npm", "ci", "--ignore-scripts", "--include=dev", "--include=optional"],
);
const sources = readdirSync(`${root}src`, { recursive: true, encoding: "utf8" }).filter((name) => name.endsWith(".ts"));
const buildInputs = ["tsconfig.json", "package-lock.json", ...sources.sort().map((name) => `src/${name}`)];
refresh("building", "dist/.built", buildInputs, [process.execPath, "scripts/build.js"]);

if (process.argv.length > 2) await import(`${root}dist/cli/main.js`);
