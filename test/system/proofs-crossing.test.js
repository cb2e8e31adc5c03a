import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { before, test } from "node:test";
import { unpackTree } from "../../dist/base/archive.js";
import { identifyPackage } from "../../dist/ecosystems/identify.js";
import { issueEvidence } from "../../dist/evidence/issue.js";
import { ANA } from "../support/case-store.js";
import { answer, borrowRuntimes, isolatedSite } from "../support/crossing.js";
import { affecting, osv } from "../support/feeds.js";

// Real flaws of real packages. No repository is in reach, so their tests come from their archives.

const FLAWS = {
  "CVE-2021-23980": {
    affected: ["PyPI", "bleach", "3.3.0"],
    proof: "test_html_comments_escaped",
    packaged: ["packages/bleach-3.2.3+backport.1-py3-none-any.whl", "3.2.3+backport.1"],
    files: {
      "requirements.txt": "bleach==3.2.3\npackaging==24.2\nsix==1.16.0\nwebencodings==0.5.1\n",
      "test_clean.py":
        'import bleach\n\n\ndef test_clean():\n    assert bleach.clean("<!--a-->", strip_comments=False)\n',
    },
  },
  "CVE-2020-16845": {
    affected: ["Go", "github.com/ulikunitz/xz", "0.5.8"],
    proof: "TestUvarIntCVE_2020_16845",
    packaged: ["packages/xz-v0.5.7-backport.1.zip", "v0.5.7-backport.1"],
    files: {
      "go.mod": "module shop.test/packing\n\ngo 1.22\n\nrequire github.com/ulikunitz/xz v0.5.7\n",
      "go.sum": `github.com/ulikunitz/xz v0.5.7 h1:YvTNdFzX6+W5m9msiYg/zpkSURPPtOlzbqYjrFn7Yt4=
github.com/ulikunitz/xz v0.5.7/go.mod h1:nbz6k7qbPmH4IRqmfOplQw/tblSgqTqBwxkY0oWt/14=
`,
      "pack_test.go": `package packing

import (
	"testing"

	"github.com/ulikunitz/xz"
)

func TestHeader(t *testing.T) {
	if xz.ValidHeader(nil) {
		t.Fail()
	}
}
`,
    },
  },
};
const site = isolatedSite();
const { caseStore, run } = site;
let request;

before(async () => {
  await borrowRuntimes(caseStore.home);
  for (const [id, { affected, files }] of Object.entries(FLAWS)) {
    const references = [{ type: "WEB", url: "https://git.bank.test/team/tracker/commit/0123456789abcdef" }];
    await caseStore.advise(osv(id, { affected: [affecting(...affected)], references }));
    await caseStore.source(id, files);
    caseStore.cases.submit(ANA, [id], id);
  }
  await run("work", "--model", "none");
  const answered = await answer(site, []);
  request = answered.request;
  await run("bundle", "load", answered.bundle.path, "--trust", answered.trust);
  await run("work", "--model", "none");
});

test("one request asks for the packages and for upstream's tests, and names no host of the site's", async () => {
  assert.deepEqual(
    request.proofs.map(({ name, fixed }) => `${name} ${fixed}`),
    ["bleach 3.3.0", "github.com/ulikunitz/xz v0.5.8"],
  );
  assert.doesNotMatch(readFileSync(request.path, "utf8"), /bank\.test/);
  const again = (await run("request", "export", "--out", request.path)).json;
  assert.deepEqual([again.needs, again.proofs], [[], []]);
});

for (const [at, [advisory, { affected, proof, packaged }]] of Object.entries(FLAWS).entries()) {
  test(`${affected[0]}: with no network, a confirmed test verifies the upgrade and the backport`, async () => {
    const id = at + 1;
    const retried = async (...flags) =>
      (await run("case", "retry", String(id), "--model", "none", "--wait", ...flags)).json;
    assert.equal(caseStore.records.line(id).grade, "C");
    const { proofs } = (await run("proof", "list", advisory)).json;
    assert.deepEqual(
      proofs.filter(({ trusted }) => trusted),
      [],
    );
    await run("proof", "confirm", proofs.find((each) => each.function === proof).id);
    const { grade, latest } = await retried();
    assert.deepEqual([grade, latest.result.route], ["B", "upgrade"], latest.result.reason);
    assert.equal(latest.result.usage[0].ranChangedCode, affected[0] === "PyPI");

    const backported = await retried("--route", "backport");
    assert.equal(backported.grade, "B", JSON.stringify(backported.latest.result.routes));
    const [filename, version] = packaged;
    const evidence = await unpackTree((await issueEvidence(caseStore, ANA, id)).zip);
    assert.equal((await identifyPackage(evidence.get(filename).bytes, filename)).version, version);
  });
}
