import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:https";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { caseStoreAt } from "../support/case-store.js";
import { cofferdam } from "../support/cli.js";
import { fileWith, folderWith } from "../support/files.js";
import { advisory, depending, FIXED, FLAWED, freshHome, release, WITHOUT_TASK } from "../support/project.js";

const PASSWORD = "correct-horse";
const archives = {
  "1.0.0": (await release("1.0.0", FLAWED)).archive,
  "1.0.1": (await release("1.0.1", FIXED)).archive,
};
const integrityOf = (bytes) => `sha512-${createHash("sha512").update(bytes).digest("base64")}`;
const tls = folderWith();
const request =
  "req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=mirror -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out ca.pem";
execFileSync("openssl", request.split(" "), { cwd: tls, stdio: "ignore" });

/** Under /altered, the fixed release is not the one that the index describes. */
const server = createServer(
  { key: readFileSync(join(tls, "key.pem")), cert: readFileSync(join(tls, "ca.pem")) },
  ({ url, headers }, response) => {
    if (headers.authorization !== `Basic ${btoa(`ci:${PASSWORD}`)}`) return response.writeHead(401).end();
    const versions = Object.entries(archives).map(([version, bytes]) => [
      version,
      { dist: { integrity: integrityOf(bytes) } },
    ]);
    if (url.endsWith("/dotted")) return response.end(JSON.stringify({ versions: Object.fromEntries(versions) }));
    const archive = archives[url.startsWith("/altered") ? "1.0.0" : /dotted-(.*)\.tgz$/.exec(url)?.[1]];
    return archive ? response.end(archive) : response.writeHead(404).end();
  },
);
before(() => once(server.listen(0, "127.0.0.1"), "listening"));
after(() => server.close());

async function siteWith(files = depending()) {
  const caseStore = caseStoreAt(freshHome());
  await caseStore.advise(advisory(WITHOUT_TASK));
  await caseStore.source("shop", files);
  const run = async (...args) => (await cofferdam(args, { COFFERDAM_HOME: caseStore.home })).json;
  return {
    caseStore,
    run,
    useMirror: (path, password, ...flags) =>
      run(
        "mirror",
        "set",
        "npm",
        `https://127.0.0.1:${server.address().port}/${path}`,
        "--user",
        "ci",
        "--secret-file",
        fileWith(`${password}\r\n`),
        ...flags,
      ),
    submit: async () =>
      (await run("case", "submit", WITHOUT_TASK, "--source", "shop", "--model", "none", "--wait")).cases[0],
  };
}

const CA = ["--ca", join(tls, "ca.pem")];

test("a site with a mirror needs no crossing, and its login reaches no sandbox, result or log", async () => {
  const files = depending();
  files["test/run.js"] +=
    `if (/${PASSWORD.replace("-", ".")}|Y2k6/.test(JSON.stringify(process.env))) console.log("not ok 1 - nests");\n`;
  const { caseStore, run, useMirror, submit } = await siteWith(files);
  const listed = await useMirror("npm", PASSWORD, ...CA);
  const fixed = await submit();
  assert.deepEqual([fixed.state, fixed.grade], ["in_review", "C"], fixed.latest.result.reason);
  assert.deepEqual((await run("request", "export", "--out", join(folderWith(), "request.yaml"))).needs, []);
  const kept =
    JSON.stringify([listed, fixed, await run("audit", "list")]) + readFileSync(join(caseStore.home, "cofferdam.log"));
  assert.ok(!kept.includes(PASSWORD));
  assert.doesNotMatch(fixed.latest.patch, /127\.0\.0\.1/);
});

for (const [what, settings, reason] of [
  ["a wrong password", ["npm", "wrong", ...CA], /refused the login/],
  ["an unknown authority", ["npm", PASSWORD], /self.signed certificate/],
  ["a package that fails the mirror's hash", ["altered", PASSWORD, ...CA], /^dotted 1\.0\.1 was refused/],
]) {
  test(`${what} blocks the case, and is named`, async () => {
    const { caseStore, useMirror, submit } = await siteWith();
    await useMirror(...settings);
    const { state, latest } = await submit();
    assert.equal(state, "blocked");
    assert.match(latest.result.reason, reason);
    assert.ok(!caseStore.packages.releasesOf("npm", "dotted").some(({ version }) => version === "1.0.1"));
  });
}

test("a supplied package that fails the lockfile's hash is refused by name", async () => {
  const files = depending();
  const lockfile = JSON.parse(files["package-lock.json"]);
  lockfile.packages["node_modules/dotted"].integrity = integrityOf("other bytes");
  const { caseStore, submit } = await siteWith({ ...files, "package-lock.json": JSON.stringify(lockfile) });
  await caseStore.supply(release("1.0.0", FLAWED));
  const { state, latest } = await submit();
  assert.equal(state, "blocked");
  assert.match(latest.result.needs[0].text, /another hash for dotted 1\.0\.0, which was refused/);
});
