import assert from "node:assert/strict";
import { test } from "node:test";
import { filesOf, identifyPackage } from "../../dist/ecosystems/identify.js";
import { goModule, jar, npmPackage, pom, sdist, tarball, wheel } from "../support/packages.js";

test("each kind of archive is identified, and gives its own files", async () => {
  const files = { "x.txt": "" };
  for (const [built, identity, path = "x.txt"] of [
    [npmPackage("@s/a", "1.0.0", files), "npm @s/a 1.0.0"],
    [wheel("a-b", "1.0", files), "PyPI a-b 1.0"],
    [sdist("a", "1.0", files), "PyPI a 1.0"],
    [goModule("example.com/A/v2", "v2.0.0", files), "Go example.com/A/v2 v2.0.0"],
    [jar("g:a", "1.0", files), "Maven g:a 1.0"],
    [pom("g:a", "1.0"), "Maven g:a 1.0", "pom.xml"],
    [tarball("zlib-1.3.1.tar.gz", "zlib-1.3.1", files), " zlib 1.3.1"],
  ]) {
    const { archive, filename } = await built;
    const release = await identifyPackage(archive, filename);
    assert.equal(`${release.ecosystem} ${release.name} ${release.version}`, identity);
    assert.ok((await filesOf(release, archive)).has(path), identity);
  }
});

test("names, versions and entries that lead elsewhere are refused", async () => {
  for (const built of [
    npmPackage("../a", "1.0.0"),
    pom("g:a", "../1"),
    jar("..:a", "1"),
    wheel("a", "1", { "../x.py": "" }),
    { filename: "a.pom", archive: Buffer.from(`<project>${"<a>".repeat(200)}${"</a>".repeat(200)}</project>`) },
    { filename: "a-1.0.tgz", archive: Buffer.from("not an archive") },
  ]) {
    const { archive, filename } = await built;
    await assert.rejects(identifyPackage(archive, filename), /is not a package/);
  }
});
