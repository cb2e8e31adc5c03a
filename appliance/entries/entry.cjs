// Calls the function that a task names as its entry with the content of a file, and prints the result.
const { readFileSync } = require("node:fs");
const { resolve } = require("node:path");
const { inspect } = require("node:util");

const [name, functionPath, takes, path] = process.argv.slice(2);

async function load(file) {
  try {
    return require(file);
  } catch (error) {
    if (error.code !== "ERR_REQUIRE_ESM") throw error;
    return import(require.resolve(file));
  }
}

async function main() {
  let owner;
  let entry = await load(resolve("/src", name));
  for (const key of functionPath.split(".")) {
    owner = entry;
    // A CommonJS module that is itself the function has no `default`.
    entry = key === "default" ? (owner.default ?? owner) : owner[key];
  }
  if (typeof entry !== "function") throw new TypeError(`${functionPath} is not a function of ${name}`);
  const result = await entry.call(owner, readFileSync(path, takes === "bytes" ? null : "utf8"));
  console.log(inspect(result, { depth: 100, maxArrayLength: null, maxStringLength: null }));
}

main().catch((error) => {
  console.error(error);
  process.exitCode = 1;
});
