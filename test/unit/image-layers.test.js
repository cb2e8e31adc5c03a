import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { gzipSync } from "node:zlib";
import { packTree } from "../../dist/base/archive.js";
import { debianPackagesIn } from "../../dist/bundle/build/layers.js";
import { folderWith, treeWith } from "../support/files.js";

const status = (version) => ({ "var/lib/dpkg/status": `Package: zlib1g\nVersion: ${version}\n` });

test("an image's packages are those of its topmost layer that records any, compressed or not", async () => {
  for (const stored of [(bytes) => bytes, gzipSync]) {
    const layers = { z: status("1.0"), a: status("2.0"), m: { "etc/motd": "" } };
    const folder = folderWith({ "manifest.json": JSON.stringify([{ Layers: Object.keys(layers) }]) });
    for (const [name, files] of Object.entries(layers))
      writeFileSync(join(folder, name), stored(await packTree(treeWith(files))));
    assert.deepEqual(
      (await debianPackagesIn(folder, {})).map(({ purl }) => purl),
      ["pkg:deb/debian/zlib1g@2.0"],
    );
  }
});
