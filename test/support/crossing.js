import assert from "node:assert/strict";
import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { before, describe, test } from "node:test";
import { readFolder, writeFolder } from "../../dist/base/tree.js";
import { App } from "../../dist/cli/app.js";
import { inventory } from "../../dist/ecosystems/inventory/inventory.js";
import { standingOf } from "../../dist/ecosystems/match.js";
import { connectedUpstreams } from "../../dist/net/site-mirrors.js";
import { applyPatch } from "../../dist/patch/apply.js";
import { withChanges } from "../../dist/patch/changes.js";
import { parsePatch } from "../../dist/patch/parse.js";
import { runtimeImage } from "../../dist/projects/runtime.js";
import { ANA, caseStoreAt, upload } from "./case-store.js";
import { cofferdam, HOME } from "./cli.js";
import { affecting, osv } from "./feeds.js";
import { folderWith, ROOT, treeWith } from "./files.js";
import { freshHome } from "./project.js";
import { LOCAL_GIT } from "./upstream.js";

/** It keeps what it has fetched from one run of the tests to the next. Naming Central leaves out the other Maven hosts. */
export const connected = (...args) =>
  cofferdam(args, {
    ...LOCAL_GIT,
    COFFERDAM_HOME: HOME,
    COFFERDAM_MAVEN_MIRROR: process.env.COFFERDAM_MAVEN_MIRROR ?? "https://repo.maven.apache.org/maven2",
  });

/** A home whose commands run with no network. */
export function isolatedSite() {
  const caseStore = caseStoreAt(freshHome());
  const command = ["--net", "--map-root-user", join(ROOT, "dist/cli/main.js")];
  const run = (...args) => cofferdam([...command, ...args], { COFFERDAM_HOME: caseStore.home }, "unshare");
  return { caseStore, run };
}

/**
 * Installing each runtime on both sides would take minutes, so a site uses the connected home's, which installs `programs`
 * first. crossing.test.js carries one across.
 */
export async function borrowRuntimes(home, ...programs) {
  mkdirSync(join(HOME, "runtimes"), { recursive: true });
  symlinkSync(join(HOME, "runtimes"), join(home, "runtimes"));
  if (programs.length === 0) return;
  const app = new App(process.env, new AbortController().signal);
  const { guard, signal } = app;
  const host = {
    home: app.home,
    signal,
    say() {},
    storedPackages: (await app.caseStore()).packages,
    upstreams: await connectedUpstreams(app.home, guard, signal),
  };
  await app.job("request", "runtime", ({ sandboxes }) =>
    runtimeImage({ ...host, sandboxes }, { programs, system: [] }),
  );
  await app.close();
}

/** Exports a site's request, and builds the bundle that answers it. */
export async function answer(site, flags = ["--no-proofs"]) {
  const folder = folderWith();
  const keys = (await connected("bundle", "keygen", "--out", join(folder, "keys"))).json;
  const request = (await site.run("request", "export", "--out", join(folder, "request.yaml"), ...flags)).json;
  const built = await connected(
    "bundle",
    "build",
    request.path,
    "--key",
    keys.privateKey,
    "--out",
    join(folder, "bundle"),
  );
  assert.equal(built.status, 0, built.stderr);
  return { request, bundle: built.json, trust: keys.publicKey };
}

/** A new folder with the files, or with those of a project in test/projects, and the patch applied. */
export function withPatch(files, patch = "") {
  const tree = typeof files === "string" ? readFolder(join(ROOT, "test/projects", files)) : treeWith(files);
  const { changes } =
    patch && applyPatch(tree, parsePatch(Buffer.from(patch), "the patch"), { isEditable: () => true });
  const folder = folderWith();
  writeFolder(folder, withChanges(tree, changes ?? new Map()));
  return folder;
}

/**
 * Takes projects of test/projects through one crossing. Each has a test that needs its dependency, and one that fails.
 * `backport` is a patch to that dependency. `flaw` is a package and its first fixed release, and perhaps the release that has the flaw again.
 */
export function throughOneCrossing(ecosystem, projects, moreTests = () => {}) {
  const site = isolatedSite();
  const { caseStore } = site;
  const ids = new Map();

  describe(`${ecosystem} projects, with no network`, () => {
    before(async () => {
      await borrowRuntimes(caseStore.home);
      for (const [at, [name, { flaw }]] of Object.entries(projects).entries()) {
        const advisory = `CVE-2099-${1000 + at}`;
        await caseStore.advise(osv(advisory, { affected: [affecting(ecosystem, ...flaw)] }));
        await caseStore.take("addSource", { name, file: { path: join(ROOT, "test/projects", name), name } });
        ids.set(name, caseStore.cases.submit(ANA, [advisory], name).cases[0].id);
      }
      await site.run("work", "--model", "none");
      const { request, bundle, trust } = await answer(site);
      assert.deepEqual([request.cases, bundle.warnings], [[...ids.values()], []]);
      assert.deepEqual((await site.run("bundle", "load", bundle.path, "--trust", trust)).json.resumed, request.cases);
      await site.run("work", "--model", "none");
    });

    for (const [name, { files, moved, frozen, isUnlocked = false }] of Object.entries(projects)) {
      test(`${name}: its own tool upgrades it, installs it frozen and runs its tests`, async () => {
        const { state, grade, latest } = caseStore.records.show(ids.get(name));
        const { result, patch } = latest;
        assert.deepEqual(
          [state, grade, result.mayRemain],
          ["in_review", "C", isUnlocked],
          JSON.stringify(result.needs) + result.reason,
        );
        assert.match(result.routes.at(-1).detail, moved);
        assert.deepEqual(
          [...patch.matchAll(/^diff --git a\/(\S+)/gm)].map(([, path]) => path),
          files,
        );
        assert.doesNotMatch(patch, /127\.0\.0\.1|\/tmp\//);
        const [{ commands, checks }] = result.proofs;
        assert.match(commands.build, frozen);
        assert.match(commands.build, /The install changed the project's manifests or lockfile/);
        assert.equal(checks.find((check) => check.name === "regression").before, "1 test passed, 1 failed");
        assert.match(result.notProved.join("\n"), /set aside: .*already.?fails/i);
        assert.doesNotMatch(result.notProved.join("\n"), /usual way|toolchain image/);
      });
    }

    test("the patched projects are not affected, and nothing more is asked for", async () => {
      const later = [];
      for (const [name, id] of ids) {
        const { advisory, latest } = caseStore.records.show(id);
        if (projects[name].isUnlocked) continue;
        await caseStore.take("addSource", {
          name: `patched ${name}`,
          file: { path: withPatch(name, latest.patch), name },
        });
        later.push(caseStore.cases.submit(ANA, [advisory], `patched ${name}`).cases[0].id);
      }
      await site.run("work", "--model", "none");
      assert.deepEqual(
        later.map((id) => caseStore.records.line(id).state),
        later.map(() => "not_affected"),
      );
      assert.deepEqual(
        (await site.run("request", "export", "--out", join(folderWith(), "request.yaml"))).json.needs,
        [],
      );
    });

    for (const [name, { backport }] of Object.entries(projects).filter(([, project]) => project.backport)) {
      test(`${name}: its own tool installs a backport frozen, and a scan sees it`, async () => {
        const { id, advisory } = caseStore.records.line(ids.get(name));
        await caseStore.take("addFix", { advisory, file: upload(backport, "fix.patch") });
        const { json } = await site.run(
          "case",
          "retry",
          String(id),
          "--route",
          "backport",
          "--model",
          "none",
          "--wait",
        );
        const { result, patch } = json.latest;
        assert.equal(json.grade, "C", JSON.stringify([result.routes, result.needs, result.proofs]));
        assert.doesNotMatch(patch, /127\.0\.0\.1|\/tmp\/|\/src\//);
        const { components } = inventory(readFolder(withPatch(name, patch)));
        const standings = components.flatMap(
          (each) => standingOf(caseStore.advisories.find(advisory), each)?.standing ?? [],
        );
        assert.deepEqual([...new Set(standings)], ["not_affected"]);
      });
    }

    moreTests(site);
  });
}
