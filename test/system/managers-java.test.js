import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { throughOneCrossing } from "../support/crossing.js";
import { ROOT } from "../support/files.js";

// Neither build file names it: commons-text brings it in. With one fixed release, there is one upgrade to gather.
const flaw = ["org.apache.commons:commons-lang3", "3.12.0", "3.13.0"];

throughOneCrossing(
  "Maven",
  {
    maven: {
      flaw,
      files: ["pom.xml"],
      moved: /commons-lang3 from 3\.11 to 3\.12\.0, by an override/,
      frozen: /mvn .* test-compile/,
    },
    gradle: {
      flaw,
      files: ["build.gradle"],
      moved: /commons-lang3 from 3\.11 to 3\.12\.0, by an override/,
      frozen: /gradle .* testClasses/,
    },
  },
  ({ caseStore, run }) => {
    test("a pom that is missing hides what it brings in, so nothing is cleared", async () => {
      const held = caseStore.packages.releasesOf("Maven", "org.apache.commons:commons-text");
      for (const { sha256 } of held.filter(({ version }) => version === "1.9")) caseStore.packages.remove(sha256);
      await caseStore.source("again", { "pom.xml": readFileSync(join(ROOT, "test/projects/maven/pom.xml")) });
      const { json } = await run("case", "submit", "CVE-2099-1000", "--source", "again", "--model", "none", "--wait");
      const [{ state, latest }] = json.cases;
      assert.deepEqual([state, latest.result.standing], ["blocked", "unknown"], latest.result.reason);
      assert.match(latest.result.needs[0].text, /lacks org\.apache\.commons:commons-text 1\.9/);
    });
  },
);
