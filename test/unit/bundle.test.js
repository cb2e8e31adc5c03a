import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { createPublicKey } from "node:crypto";
import {
  appendFileSync,
  cpSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  symlinkSync,
  truncateSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import fc from "fast-check";
import { BundleContents } from "../../dist/bundle/build/bundle-contents.js";
import { readBinary } from "../../dist/bundle/build/elf.js";
import { pack } from "../../dist/bundle/build/pack.js";
import { parseSize, readRecipe } from "../../dist/bundle/build/recipe.js";
import { endOfLife, incompatibilities } from "../../dist/bundle/build/targets.js";
import { Bundle } from "../../dist/bundle/bundle.js";
import { generateKeys, readPrivateKey, readPublicKeys } from "../../dist/bundle/keys.js";
import { manifestSchema, placesIn } from "../../dist/bundle/manifest.js";
import { Objects } from "../../dist/bundle/site/objects.js";
import { bundlesWith, contentsOf, whyOlder } from "../../dist/bundle/site/releases.js";
import { settingsFor } from "../../dist/bundle/site/settings.js";
import { Site } from "../../dist/bundle/site/site.js";
import { listeners, routes } from "../../dist/net/kernel.js";
import { isWide } from "../../dist/setup/doctor-airgap.js";
import { fileWith, folderWith, ROOT, SEEDED } from "../support/files.js";

const { signal } = new AbortController();
const KEYS = generateKeys(folderWith());
const key = readPrivateKey(KEYS.privateKey);
const trusted = readPublicKeys(KEYS.publicKey);
const FILES = Object.fromEntries(Array.from({ length: 9 }, (_, at) => [`part/${at}`, String(at).repeat(at * 100)]));

async function packed(files = FILES, settings = {}) {
  const contents = new BundleContents(signal);
  const out = folderWith();
  await contents.add("feeds", folderWith(files));
  const usual = { name: "test", serial: 1, application: null, since: [], volumeBytes: 1000 };
  return { out, manifest: await pack(contents, { ...usual, out, key, signal, ...settings }) };
}

async function problemsOf(folder, keys = trusted) {
  try {
    return await Bundle.open(folder, keys).problems(signal);
  } catch (error) {
    return error.problems ?? assert.fail(error);
  }
}

const byHand = (cwd) =>
  spawnSync(
    "sh",
    [
      "-c",
      readFileSync(join(cwd, "README.txt"), "latin1")
        .match(/^ +(openssl|sha256sum) .*$/gm)
        .join(" &&")
        .replace("../KEY.pub", KEYS.publicKey),
    ],
    { cwd, encoding: "utf8" },
  );

test("any files, in volumes of any size, come out as they went in, each content stored once", async () => {
  const contents = fc.array(fc.oneof(fc.constant("same"), fc.string({ maxLength: 300, size: "max" })), {
    minLength: 1,
    maxLength: 8,
  });
  const property = fc.asyncProperty(contents, fc.integer({ min: 50, max: 900 }), async (texts, volumeBytes) => {
    const { out, manifest } = await packed({ ...texts }, { volumeBytes });
    const bundle = Bundle.open(out, trusted);
    const objects = new Objects(new Site(folderWith()));
    await objects.takeFrom(bundle, placesIn(manifest), signal);
    assert.deepEqual(
      texts.map((_, at) => readFileSync(objects.path(manifest.files[`feeds/${at}`].sha256), "utf8")),
      texts,
    );
    const sizes = manifest.volumes.map(({ bytes }) => bytes);
    assert.deepEqual(
      [sizes.reduce((sum, each) => sum + each, 0), sizes.slice(0, -1).filter((each) => each !== volumeBytes)],
      [[...new Set(texts)].join("").length, []],
    );
    assert.deepEqual(await bundle.problems(signal), []);
  });
  await fc.assert(property, { ...SEEDED, numRuns: 25 });
});

test("the same inputs give the same manifest, and a delta carries only what is new", async () => {
  const first = await packed();
  const second = await packed(Object.fromEntries(Object.entries(FILES).reverse()));
  assert.deepEqual(readFileSync(join(first.out, "SHA256SUMS")), readFileSync(join(second.out, "SHA256SUMS")));
  const { manifest } = await packed({ ...FILES, moved: FILES["part/8"], added: "new" }, { since: [first.manifest] });
  assert.deepEqual([manifest.volumes.map(({ bytes }) => bytes), Object.keys(manifest.files).length], [[3], 11]);
  await assert.rejects(packed(FILES, { out: first.out }), /not an empty folder/);
});

test("100 random corruptions are all refused, with the damaged file named, by us and by openssl and sha256sum", async () => {
  const { out } = await packed();
  assert.equal(byHand(out).status, 0);
  const names = readdirSync(out).filter((name) => readFileSync(join(out, name)).length > 0);
  const harms = {
    flip(path, at) {
      const bytes = readFileSync(path);
      bytes[at % bytes.length] ^= 1 << (at % 8);
      writeFileSync(path, bytes);
    },
    cut: (path, at) => truncateSync(path, at % readFileSync(path).length),
    extend: (path) => appendFileSync(path, "\n"),
    remove: (path) => rmSync(path),
    swap(path) {
      const other = join(path, path.endsWith("001.bin") ? "../volume-002.bin" : "../volume-001.bin");
      for (const [from, to] of [
        [path, `${path}~`],
        [other, path],
        [`${path}~`, other],
      ])
        renameSync(from, to);
    },
  };
  const property = fc.asyncProperty(
    fc.constantFrom(...names),
    fc.constantFrom(...Object.keys(harms)),
    fc.nat(),
    async (name, harm, at) => {
      const copy = folderWith();
      cpSync(out, copy, { recursive: true });
      harms[harm](join(copy, name), at);
      const problems = await problemsOf(copy);
      assert.ok(problems.join().includes(name), problems.join());
      if (name.startsWith("volume")) assert.equal(problems.length, harm === "swap" ? 2 : 1);
      if (name.startsWith("volume") && harm === "swap") assert.match(problems[0], /was swapped: it holds volume/);
      // openssl reads no further than a signature's end.
      if (name !== "README.txt" && `${name} ${harm}` !== "SHA256SUMS.sig extend")
        assert.notEqual(byHand(copy).status, 0);
    },
  );
  await fc.assert(property, { ...SEEDED, numRuns: 100 });
});

test("a stray file, another signer and a volume that changes after the check are refused", async () => {
  const { out, manifest } = await packed();
  const other = readPublicKeys(generateKeys(folderWith()).publicKey);
  assert.match(String(await problemsOf(out, other)), /another key signed/);
  assert.deepEqual(await problemsOf(out, [...other, ...trusted]), []);
  const bundle = Bundle.open(out, trusted);
  const site = new Site(folderWith());
  writeFileSync(join(out, "volume-001.bin"), "x".repeat(1000));
  await assert.rejects(new Objects(site).takeFrom(bundle, placesIn(manifest), signal), /volume-001.bin was altered/);
  assert.deepEqual(
    readdirSync(site.path("objects")).filter((name) => readFileSync(site.path("objects", name)).includes("x")),
    [],
  );
  writeFileSync(join(out, "extra.sh"), "");
  assert.match(String(await problemsOf(out)), /extra.sh is no part/);
});

test("no path or link of a manifest leaves the release", async () => {
  const { manifest } = await packed();
  const file = manifest.files["feeds/part/1"];
  const isRead = (files, links) => manifestSchema.safeParse({ ...manifest, files, links }).success;
  assert.ok(isRead({ "a/b": file }, { "c/d": "../a/b" }));
  for (const path of ["../a", "/a", "a/../../b", "a//b"]) assert.ok(!isRead({ [path]: file }, {}), path);
  for (const links of [{ a: "/etc" }, { a: "../b" }, { "a/b": "..", c: "a/b/../.." }, { a: "b", "a/c": "d" }])
    assert.ok(!isRead({}, links), JSON.stringify(links));
  const folder = folderWith();
  symlinkSync("../secret", join(folder, "link"));
  await assert.rejects(new BundleContents(signal).add("tasks", folder), /leads out of/);
});

test("keys read however they were saved, and only P-384 ones", async () => {
  const text = readFileSync(KEYS.publicKey, "utf8");
  const { out } = await packed();
  const script = (path) =>
    spawnSync("sh", [join(out, "install.sh"), "--trust", path, "--prefix", join(folderWith(), "site")], {
      encoding: "utf8",
    }).stderr;
  for (const saved of [
    `\ufeffOur key\r\n${text.replaceAll("\n", "\r\n")}`,
    Buffer.from(`\ufeff${text}`, "utf16le"),
    text.replace(/^/gm, "    "),
    text.replaceAll("\n", " "),
  ]) {
    assert.ok(readPublicKeys(fileWith(saved))[0].equals(createPublicKey(key)));
    assert.match(script(fileWith(saved)), /This bundle is an update/);
  }
  assert.match(script(KEYS.privateKey), /is a private key/);
  assert.match(script(fileWith("notes")), /holds no public key/);
  assert.match(script(generateKeys(folderWith()).publicKey), /was not signed by the key/);
  assert.throws(() => readPublicKeys(KEYS.privateKey), /is a private key/);
  assert.throws(
    () => readPrivateKey(fileWith(execFileSync("openssl", ["ecparam", "-genkey", "-name", "prime256v1"]))),
    /not ECDSA P-384/,
  );
  const { privateKey } = generateKeys(folderWith(), "long words");
  assert.throws(() => readPrivateKey(privateKey), /needs its passphrase/);
  assert.equal(readPrivateKey(privateKey, "long words").type, "private");
  assert.throws(() => generateKeys(join(privateKey, "..")), /never replaced/);
});

test("a recipe extends another, reads however it was saved, and names the line of a mistake", () => {
  const text = "extends: 32b\nmodels: ours.gguf\nvolume_size: 4.7 GB\n";
  const folder = folderWith({ "ours.gguf": "", "a/site.yaml": "" });
  const read = (content) => {
    writeFileSync(join(folder, "site.yaml"), content);
    return readRecipe(join(folder, "site.yaml"));
  };
  const recipe = read(text);
  assert.deepEqual(
    [recipe.name, recipe.gpu, recipe.models, recipe.toolchains.length, recipe.volume_size],
    ["site", "required", [join(folder, "ours.gguf")], 5, 4.7e9],
  );
  const windows = `\ufeff${text.replace("volume_size", "Volume-Size").replace("32b", "32B").replaceAll("\n", "\r\n\r\n")}`;
  for (const saved of [windows, Buffer.from(windows, "utf16le")]) assert.deepEqual(read(saved), recipe);
  assert.throws(() => read("gpu: none\nmodel: x\n"), /site.yaml:2: model: is not a key of a recipe/);
  assert.throws(() => read("feeds: [absent.zip]\n"), /:1: feeds: absent.zip does not exist/);
  assert.throws(() => read("extends: site.yaml\n"), /in a circle/);
  assert.deepEqual(["700MiB", "2g", "1", "2 TB x"].map(parseSize), [700 * 2 ** 20, 2e9, undefined, undefined]);
  for (const name of ["demo", "7b", "32b", "content"]) assert.equal(readRecipe(name).application, name !== "content");
});

test("a binary that needs more than a target has is named, unless the bundle carries that library", () => {
  const path = join(
    ROOT,
    `node_modules/@node-llama-cpp/linux-${process.arch}/bins/linux-${process.arch}/libllama-common.so`,
  );
  const binary = readBinary(path);
  for (const version of binary.needs) assert.ok(readFileSync(path).includes(`\0${version}\0`));
  const found = (targets, ...more) =>
    incompatibilities(new Map([["a.so", binary], ...more]), targets, binary.machine).filter(
      (each) => !/needs lib(llama|ggml)/.test(each),
    );
  assert.deepEqual(
    [found(["rhel9"]), found(["ubuntu22.04"])],
    [["a.so needs GLIBCXX_3.4.30, and rhel9 has 3.4.29."], []],
  );
  const library = { ...binary, needs: ["GLIBC_2.36"], libraries: ["libssl.so.3"], defines: ["GLIBCXX_3.4.30"] };
  assert.deepEqual(found(["rhel9"], ["b.so", library]), [
    "b.so needs libssl.so.3, which a target may lack.",
    "b.so needs GLIBC_2.36, and rhel9 has 2.34.",
  ]);
  assert.deepEqual(
    [readBinary(join(ROOT, "package.json")), ...["20.19.0", "23.1.0", "24.0.0"].map(endOfLife)],
    [undefined, "2026-04-30", "2025-06-01", "2028-04-30"],
  );
});

test("content lies over the application, a task is replaced whole, and a step back is seen", () => {
  const held = (name, serial, version, ...paths) => ({
    id: `${name} ${serial} ${paths}`,
    manifest: {
      name,
      serial,
      application: version && { version },
      links: {},
      files: Object.fromEntries(paths.map((path) => [path, name])),
    },
  });
  const old = held("demo", 5, "1.0.0", "old");
  const content = held("content", 1, null, "app/appliance/tasks/t/b");
  const next = held("7b", 6, "1.1.0", "new", "app/appliance/tasks/t/a");
  const bundles = [old, content, next].reduce(bundlesWith, []);
  assert.deepEqual(contentsOf(bundles).files, { new: "7b", "app/appliance/tasks/t/b": "content" });
  const back = (bundle) => whyOlder({ bundles, superseded: ["content 2 gone"] }, bundle);
  assert.deepEqual(
    [next, held("other", 0, null), held("content", 2, null, "fresh"), { ...content, id: "its delta" }].map(back),
    Array(4).fill(undefined),
  );
  for (const bundle of [
    held("32b", 5, "1.1.0"),
    held("7b", 9, "1.0.9"),
    held("content", 0, null),
    held("content", 1, null, "same serial"),
    held("content", 2, null, "gone"),
  ])
    assert.ok(back(bundle), bundle.id);
});

test("a folder with other uses is no prefix and no home", () => {
  const choose = (files, choices) => settingsFor(new Site(folderWith(files)), { foreground: true, ...choices }, {});
  assert.match(choose({ "data/cofferdam.db": "" }).home, /\/data$/);
  for (const files of [{ "notes.txt": "" }, { "bin/tool": "" }])
    assert.throws(() => choose(files), /holds other things/);
  for (const files of [{ "notes.txt": "" }, { "notes.txt": "", "cofferdam.log": "" }])
    assert.throws(() => choose({}, { home: folderWith(files) }), /neither empty nor/);
  assert.throws(() => choose({}, { home: "/" }), /Give another --home/);
  assert.throws(() => choose({}, { host: "a\nExecStart=" }), /must be an address/);
});

test("the kernel's routes and listeners are read", () => {
  const none = "0".repeat(32);
  const root = folderWith({
    route:
      "Iface Destination Gateway Flags\neth0 00000000 0100000A 0003 0 0 0 00000000\neth0 0000000A 00000000 0001 0 0 0 00FFFFFF\n",
    ipv6_route: `${none} 00 ${none} 00 ${none} ffffffff 1 0 00200200 lo\nfd00${none.slice(4)} 40 ${none} 00 ${none} 100 1 0 00000001 eth1\n`,
    tcp: "sl local rem st\n0: 0100007F:20FB 00000000:0000 0A\n1: 0100007F:1000 0100007F:20FB 01\n",
    udp: "sl local rem st\n",
    udp6: `sl local rem st\n0: ${none.slice(8)}01000000:0035 ${none}:0000 07\n`,
  });
  assert.deepEqual(routes(root).map(Object.values), [
    ["0.0.0.0/0", "eth0", "10.0.0.1"],
    ["10.0.0.0/24", "eth0", null],
    ["fd00::/64", "eth1", null],
  ]);
  assert.deepEqual(listeners(root).map(Object.values), [
    ["tcp", "127.0.0.1", 8443],
    ["udp", "::1", 53],
  ]);
  assert.ok(["0.0.0.0/0", "128.0.0.0/1", "::/0", "2000::/3", "any"].every(isWide));
  assert.ok(!["10.0.0.0/8", "fc00::/7", "10.0.0.5", ""].some(isWide));
});
