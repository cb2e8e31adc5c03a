// Makes a fresh clone able to run, with nothing but Node: installs dependencies and builds, each only when out of
// date. Any arguments are then passed to `cofferdam`.
import { refresh, root, run } from "./refresh.js";

const [major = 0, minor = 0] = process.versions.node.split(".").map(Number);
if (process.platform !== "linux" || major < 20 || (major === 20 && minor < 19)) {
  console.error(
    `error: Cofferdam needs Linux and Node 20.19 or later; this is ${process.platform} with ${process.version}.`,
  );
  process.exit(3);
}

refresh("node_modules/.installed", ["package-lock.json"], () => {
  console.error("  installing dependencies");
  // No dependency's install script runs here. `cofferdam setup` runs the only one that is needed, better-sqlite3's.
  run("npm", "ci", "--ignore-scripts", "--include=dev", "--include=optional");
});
await import("./build.js");

if (process.argv.length > 2) await import(`${root}dist/cli/main.js`);
