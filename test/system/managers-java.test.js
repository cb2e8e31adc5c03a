import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { unpackTree } from "../../dist/base/archive.js";
import { mavenRepository } from "../../dist/net/mirrors.js";
import { answer, throughOneCrossing } from "../support/crossing.js";
import { affecting, osv } from "../support/feeds.js";
import { ROOT } from "../support/files.js";
import { MAVEN_PROJECTS } from "../support/managed-projects.js";
import { upstreamRepository } from "../support/upstream.js";

const { maven } = MAVEN_PROJECTS;
const TEST = {
  "src/test/java/NumbersTest.java": `public class NumbersTest {
  @org.junit.jupiter.api.Test
  void findsNaN() {
    org.junit.jupiter.api.Assertions.assertTrue(org.apache.commons.lang3.ArrayUtils.contains(new double[] {Double.NaN}, Double.NaN));
  }
}
`,
};

/** A repository that has one class of the release. */
async function filesOf(version, tests = {}) {
  const path = "org/apache/commons/lang3/ArrayUtils.java";
  const jar = await fetch(
    `${mavenRepository()}/org/apache/commons/commons-lang3/${version}/commons-lang3-${version}-sources.jar`,
  );
  const sources = await unpackTree(Buffer.from(await jar.arrayBuffer()));
  return { [`src/main/java/${path}`]: sources.get(path).bytes, ...tests };
}

throughOneCrossing("Maven", { maven }, (site) => {
  const { caseStore, run } = site;
  test("upstream's test runs on the jar that Maven resolves, before and after", async () => {
    const [, url] = upstreamRepository("commons-lang3", [
      { message: "Release 3.11", files: await filesOf("3.11"), tag: "rel/commons-lang-3.11" },
      { message: "Fix CVE-2099-1000", files: await filesOf("3.12.0", TEST), tag: "rel/commons-lang-3.12.0" },
    ]);
    const fields = { modified: "2024-04-01T00:00:00Z", references: [{ type: "FIX", url }] };
    await caseStore.advise(osv("CVE-2099-1000", { affected: [affecting("Maven", ...maven.flaw)], ...fields }));
    await run("work", "--model", "none");
    const { bundle, trust } = await answer(site, []);
    assert.deepEqual(bundle.warnings, []);
    assert.ok((await run("bundle", "load", bundle.path, "--trust", trust)).json.resumed.includes(1));
    await run("work", "--model", "none");
    const { grade, latest } = caseStore.records.show(1);
    assert.equal(grade, "B", JSON.stringify(latest.result.notProved));
    assert.equal(latest.result.proofs.at(-1).checks[0].before, "failed: NumbersTest.findsNaN");
  });

  test("a pom that is missing hides what it brings in, so nothing is cleared", async () => {
    const held = caseStore.packages.releasesOf("Maven", "org.apache.commons:commons-text");
    for (const { sha256 } of held.filter(({ version }) => version === "1.9")) caseStore.packages.remove(sha256);
    await caseStore.source("again", { "pom.xml": readFileSync(join(ROOT, "test/projects/maven/pom.xml")) });
    const { json } = await run("case", "submit", "CVE-2099-1000", "--source", "again", "--model", "none", "--wait");
    const [{ state, latest }] = json.cases;
    assert.deepEqual([state, latest.result.standing], ["blocked", "unknown"], latest.result.reason);
    assert.match(latest.result.needs[0].text, /lacks org\.apache\.commons:commons-text 1\.9/);
  });
});
