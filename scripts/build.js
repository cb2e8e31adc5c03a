// Compiles src/ into a clean dist/ when it has changed. npx runs this before every command, so an unchanged
// dist/, which another command may be running from, is left alone.
import { chmodSync, cpSync, readdirSync, rmSync } from "node:fs";
import { refresh, root, run } from "./refresh.js";

const sources = readdirSync(`${root}src`, { recursive: true, encoding: "utf8" }).filter((name) => /\.\w+$/.test(name));
refresh("dist/.built", ["tsconfig.json", "package.json", ...sources.sort().map((name) => `src/${name}`)], () => {
  console.error("  building");
  rmSync(`${root}dist`, { recursive: true, force: true });
  run(`${root}node_modules/.bin/tsc`);
  // The web UI takes its types from the server's declarations, so it comes second.
  run(`${root}node_modules/.bin/tsc`, "-p", "src/web");
  cpSync(`${root}src/web/static`, `${root}dist/web`, { recursive: true });
  chmodSync(`${root}dist/cli/main.js`, 0o755);
});
