// Run by install.sh, beside a manifest that it has checked. Takes the application's code out of the volumes.
const { createHash } = require("node:crypto");
const { closeSync, mkdirSync, openSync, readSync, writeFileSync } = require("node:fs");
const { dirname, join } = require("node:path");
/** @type {import("../../dist/bundle/manifest.js").BundleManifest} */
const { files, objects, volumes } = require(join(__dirname, "manifest.json"));

const sizes = new Map(Object.values(files).map(({ sha256, bytes }) => [sha256, bytes]));
/** @type {Map<string, number>} */
const offsets = new Map();
objects.reduce((offset, sha256) => offsets.set(sha256, offset) && offset + (sizes.get(sha256) ?? 0), 0);

/** @type {(offset: number, bytes: number) => Buffer} */
function read(offset, bytes) {
  const content = Buffer.alloc(bytes);
  let start = 0;
  for (const volume of volumes) {
    const [from, to] = [Math.max(offset, start), Math.min(offset + bytes, start + volume.bytes)];
    if (from < to) {
      const fd = openSync(join(process.argv[2] ?? "", volume.name), "r");
      readSync(fd, content, from - offset, to - from, from - start);
      closeSync(fd);
    }
    start += volume.bytes;
  }
  return content;
}

try {
  for (const [path, { sha256, bytes }] of Object.entries(files)) {
    if (!path.startsWith("app/") || /^app\/appliance\/tasks\/|node-llama-cpp\//.test(path)) continue;
    const content = read(offsets.get(sha256) ?? 0, bytes);
    if (createHash("sha256").update(content).digest("hex") !== sha256) process.exit(1);
    mkdirSync(dirname(join(__dirname, path)), { recursive: true });
    writeFileSync(join(__dirname, path), content);
  }
} catch {
  process.exit(1);
}
