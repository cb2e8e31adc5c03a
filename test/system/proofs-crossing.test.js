import assert from "node:assert/strict";
import { mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { before, test } from "node:test";
import { unpackTree } from "../../dist/base/archive.js";
import { identifyPackage } from "../../dist/ecosystems/identify.js";
import { issueEvidence } from "../../dist/evidence/issue.js";
import { ANA, upload } from "../support/case-store.js";
import { HOME } from "../support/cli.js";
import { answer, isolatedSite } from "../support/crossing.js";
import { affecting, osv } from "../support/feeds.js";

// Real flaws of real packages. No repository is in reach, so their tests come from their archives.

const FLAWS = {
  "CVE-2020-13757": {
    affected: ["PyPI", "rsa", "4.1"],
    proof: "test_prepend_zeroes",
    packaged: ["packages/rsa-4.0+backport.1-py3-none-any.whl", "4.0+backport.1"],
    files: {
      "requirements.txt": "rsa==4.0\npyasn1==0.4.8\n",
      "test_keys.py": "import rsa\n\n\ndef test_keys():\n    assert rsa.newkeys(128)\n",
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
/** The release 4.1 changes much else, and that does not all fit 4.0. */
const RSA_FIX = `--- a/rsa/pkcs1.py
+++ b/rsa/pkcs1.py
@@ -234,2 +234,5 @@
 
+    if len(crypto) > blocksize:
+        raise DecryptionError('Decryption failed')
+
     # If we can't find the cleartext marker, decryption failed.
`;
const site = isolatedSite();
const { caseStore, run } = site;
let request;

before(async () => {
  mkdirSync(join(HOME, "runtimes"), { recursive: true });
  symlinkSync(join(HOME, "runtimes"), join(caseStore.home, "runtimes"));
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
    ["rsa 4.1", "github.com/ulikunitz/xz v0.5.8"],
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
    if (affected[0] === "Go") assert.equal(latest.result.usage[0].ranChangedCode, false);
    else await caseStore.take("addFix", { advisory, file: upload(RSA_FIX, "fix.patch") });

    const backported = await retried("--route", "backport");
    assert.equal(backported.grade, "B", JSON.stringify(backported.latest.result.routes));
    const [filename, version] = packaged;
    const evidence = await unpackTree((await issueEvidence(caseStore, ANA, id)).zip);
    assert.equal((await identifyPackage(evidence.get(filename).bytes, filename)).version, version);
  });
}
