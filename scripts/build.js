// Compiles src/ into a clean dist/ when it has changed. npx runs this before every command, so an unchanged
// dist/, which another command may be running from, is left alone.
import { chmodSync, readdirSync, rmSync } from "node:fs";
import { refresh, root, run } from "./refresh.js";

const sources = readdirSync(`${root}src`, { recursive: true, encoding: "utf8" }).filter((name) => name.endsWith(".ts"));
refresh("dist/.built", ["tsconfig.json", "package.json", ...sources.sort().map((name) => `src/${name}`)], () => {
  console.error("  building");
  rmSync(`${root}dist`, { recursive: true, force: true });
  run(`${root}node_modules/.bin/tsc`);
  chmodSync(`${root}dist/cli/main.js`, 0o755);
});
