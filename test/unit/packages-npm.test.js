import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { install } from "../../dist/ecosystems/packages/install.js";
import { respelt } from "../../dist/ecosystems/packages/json-edit.js";
import { SEEDED, treeWith } from "../support/files.js";
import { depotWith, npmPackage, placesOf, textOf, upgraded } from "../support/packages.js";

const depot = await depotWith(
  npmPackage("leaf", "1.0.0", { "old.js": "" }),
  npmPackage("leaf", "1.0.1"),
  npmPackage("leaf", "2.0.0"),
  npmPackage("leaf", "2.0.1", {}, { dependencies: { extra: "^1.0.0" } }),
  npmPackage("leaf", "2.0.2", {}, { dependencies: { absent: "^3.0.0" } }),
  npmPackage("extra", "1.2.0"),
  npmPackage("@s/top", "1.0.0", { "cli.js": "" }, { dependencies: { leaf: "1.0.0" }, bin: { top: "cli.js" } }),
  npmPackage("@s/top", "1.1.0"),
);
const locked = (name, version) => ({
  version,
  resolved: `https://registry.example/${name}/-/${name.split("/").at(-1)}-${version}.tgz`,
  integrity: depot.releasesOf("npm", name).find((it) => it.version === version).integrity,
});
const NESTED = "node_modules/@s/top/node_modules/leaf";
const LOCK = "package-lock.json";

function project(lockfileVersion, spell = (value) => `${JSON.stringify(value, null, 2)}\n`) {
  const manifest = { name: "app", dependencies: { "@s/top": "^1.0.0", leaf: "~2.0.0" } };
  const [top, inner, outer] = [locked("@s/top", "1.0.0"), locked("leaf", "1.0.0"), locked("leaf", "2.0.0")];
  const packages = {
    "": manifest,
    "node_modules/@s/top": { ...top, dependencies: { leaf: "1.0.0" } },
    [NESTED]: inner,
    "node_modules/leaf": outer,
  };
  const dependencies = {
    "@s/top": { ...top, requires: { leaf: "1.0.0" }, dependencies: { leaf: inner } },
    leaf: outer,
  };
  const lock = {
    lockfileVersion,
    ...(lockfileVersion > 1 && { packages }),
    ...(lockfileVersion < 3 && { dependencies }),
  };
  return treeWith({ "package.json": spell(manifest), [LOCK]: spell(lock) });
}
const lockOf = (packages) => treeWith({ [LOCK]: JSON.stringify({ packages }) });

for (const version of [1, 2, 3]) {
  const source = project(version);

  test(`lockfile ${version}: scoped and nested packages are installed, with their commands`, async () => {
    const installed = await install(source, depot);
    assert.deepEqual(placesOf(installed), [
      "@s/top 1.0.0 node_modules/@s/top",
      `leaf 1.0.0 ${NESTED}`,
      "leaf 2.0.0 node_modules/leaf",
    ]);
    assert.deepEqual(installed.tree.get("node_modules/.bin/top"), { kind: "link", target: "../@s/top/cli.js" });
    assert.deepEqual((await install(source, await depotWith())).missing, ["@s/top@1.0.0", "leaf@1.0.0", "leaf@2.0.0"]);
  });

  test(`lockfile ${version}: a nested copy moves alone, by an override`, async () => {
    const { tree } = await upgraded(source, depot, LOCK, "leaf", "1.0.0", "1.0.1");
    assert.deepEqual(JSON.parse(textOf(tree, "package.json")).overrides, { "leaf@1.0.0": "1.0.1" });
    assert.deepEqual(placesOf(await install(tree, depot)).slice(1), [
      `leaf 1.0.1 ${NESTED}`,
      "leaf 2.0.0 node_modules/leaf",
    ]);
    assert.ok(!textOf(tree, LOCK).includes("leaf-1.0.0.tgz"));
  });

  test(`lockfile ${version}: transitive dependencies come, go, or are asked for`, async () => {
    const added = await upgraded(source, depot, LOCK, "leaf", "2.0.0", "2.0.1");
    assert.equal(JSON.parse(textOf(added.tree, "package.json")).dependencies.leaf, "~2.0.1");
    assert.ok(placesOf(await install(added.tree, depot)).includes("extra 1.2.0 node_modules/extra"));
    const dropped = await upgraded(source, depot, LOCK, "@s/top", "1.0.0", "1.1.0");
    assert.deepEqual(placesOf(await install(dropped.tree, depot)), [
      "@s/top 1.1.0 node_modules/@s/top",
      "leaf 2.0.0 node_modules/leaf",
    ]);
    assert.match((await upgraded(source, depot, LOCK, "leaf", "2.0.0", "2.0.2")).refusal, /Supply: absent@\^3\.0\.0/);
  });

  test(`lockfile ${version}: tabs, CRLF and a byte-order mark stay`, async () => {
    const spell = (value) => `\ufeff${JSON.stringify(value, null, "\t").replaceAll("\n", "\r\n")}`;
    const [plain, odd] = await Promise.all(
      [source, project(version, spell)].map((it) => upgraded(it, depot, LOCK, "leaf", "2.0.0", "2.0.1")),
    );
    for (const path of ["package.json", LOCK])
      assert.equal(textOf(odd.tree, path), spell(JSON.parse(textOf(plain.tree, path))));
  });
}

test("a committed node_modules loses the old release's files", async () => {
  const { tree } = await upgraded((await install(project(3), depot)).tree, depot, LOCK, "leaf", "1.0.0", "1.0.1");
  assert.equal(JSON.parse(textOf(tree, `${NESTED}/package.json`)).version, "1.0.1");
  assert.ok(!tree.has(`${NESTED}/old.js`));
});

test("an archive with another hash is not installed", async () => {
  const { missing, placed } = await install(project(3), await depotWith(npmPackage("leaf", "2.0.0", { "x.js": "" })));
  assert.deepEqual([placed, missing.includes("leaf@2.0.0")], [[], true]);
});

test("no place in a lockfile leads out of the tree", async () => {
  const source = lockOf({
    "../node_modules/leaf": { version: "2.0.0" },
    "node_modules/up": { link: true, resolved: "../up" },
  });
  const { tree, missing } = await install(source, depot);
  assert.deepEqual([[...tree.keys()], missing], [[LOCK], ["leaf@2.0.0", "up@file:../up"]]);
});

test("a copy inside an archive gives way to a pinned one, or else is placed as what it is", async () => {
  const inside = { "node_modules/leaf/package.json": '{"version":"2.0.0"}', "node_modules/leaf/old.js": "" };
  const carried = await depotWith(
    npmPackage("host", "1.0.0", inside),
    npmPackage("leaf", "2.0.0"),
    npmPackage("leaf", "2.0.1"),
  );
  const [host, nested] = [{ "node_modules/host": { version: "1.0.0" } }, "node_modules/host/node_modules/leaf"];
  const pinned = await install(lockOf({ ...host, [nested]: { version: "2.0.0" } }), carried);
  assert.deepEqual([pinned.missing, pinned.tree.has(`${nested}/old.js`)], [[], false]);
  const hoisted = await install(lockOf({ ...host, "node_modules/leaf": { version: "2.0.1" } }), carried);
  assert.deepEqual(placesOf(hoisted).slice(1), [`leaf 2.0.0 ${nested}`, "leaf 2.0.1 node_modules/leaf"]);
});

test("another tool's lockfile is refused, and a broken one is named", async () => {
  const yarn = treeWith({ "package.json": "{}", "yarn.lock": "" });
  assert.match(
    (await upgraded(yarn, depot, "package.json", "leaf", null, "2.0.0")).refusal,
    /yarn upgrade leaf@2\.0\.0/,
  );
  assert.match((await install(treeWith({ [LOCK]: "{" }), depot)).missing[0], /^package-lock\.json cannot be read/);
});

test("edited JSON has the wanted value, and unedited JSON keeps its text", () => {
  const object = fc.dictionary(fc.constantFrom("a", "b", '"', "c d"), fc.jsonValue({ maxDepth: 2 }));
  fc.assert(
    fc.property(object, object, fc.constantFrom("", "\t", "   "), (old, wanted, indent) => {
      const text = JSON.stringify(old, null, indent);
      assert.equal(respelt(text, JSON.parse(text)), text);
      assert.deepEqual(JSON.parse(respelt(text, wanted)), JSON.parse(JSON.stringify(wanted)));
    }),
    SEEDED,
  );
});
