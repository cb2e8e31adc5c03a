// Prints the lines of a package's files that V8's coverage reports as executed: a path, a first line and a last line.
const { readdirSync, readFileSync, realpathSync } = require("node:fs");
const { fileURLToPath } = require("node:url");

/** @typedef {{ startOffset: number, endOffset: number, count: number }} Range */

const folder = process.env.EXECUTED_FOLDER ?? "";
const watched = (process.env.WATCHED_PATHS ?? "").split(/\s+/).filter(Boolean);
const prefixes = watched.map((path) => `${realpathSync(path)}/`);

/** @type {(path: string, ranges: Range[]) => void} */
function printLines(path, ranges) {
  const innermostFirst = ranges.sort((a, b) => a.endOffset - a.startOffset - (b.endOffset - b.startOffset));
  let offset = 0;
  for (const [at, line] of readFileSync(path, "utf8").split("\n").entries()) {
    const start = offset + Math.max(0, line.search(/\S/));
    const range = innermostFirst.find(({ startOffset, endOffset }) => startOffset <= start && start < endOffset);
    if (range?.count) console.log(`${path}\t${at + 1}\t${at + 1}`);
    offset += line.length + 1;
  }
}

for (const name of readdirSync(folder)) {
  for (const { url, functions } of JSON.parse(readFileSync(`${folder}/${name}`, "utf8")).result) {
    const path = url.startsWith("file:") ? fileURLToPath(url) : url;
    const ranges = functions.flatMap((/** @type {{ ranges: Range[] }} */ each) => each.ranges);
    if (prefixes.some((prefix) => path.startsWith(prefix))) printLines(path, ranges);
  }
}
