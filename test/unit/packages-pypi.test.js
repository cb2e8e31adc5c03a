import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { install } from "../../dist/ecosystems/packages/install.js";
import { holds, suitsTag } from "../../dist/ecosystems/packages/pypi/platform.js";
import { SEEDED, treeWith } from "../support/files.js";
import { depotWith, placesOf, sdist, textOf, upgraded, wheel } from "../support/packages.js";

const depot = await depotWith(
  wheel("my-lib", "1.0", { "mylib/__init__.py": "", "mylib/old.py": "" }),
  wheel("my-lib", "1.1", { "mylib/__init__.py": "" }),
  wheel("my-lib", "2.0", { "mylib/__init__.py": "" }, { requires: ["tiny>=2", 'win; os_name == "nt"'] }),
  wheel("my-lib", "3.0", { "mylib/__init__.py": "" }, { requires: ["absent>=1"] }),
  wheel("parent", "1.0", { "parent.py": "" }, { requires: ["my_lib (<2)", "tiny; extra == 'more'"] }),
  sdist("tiny", "1.0", { "tiny.py": "", "setup.py": "" }),
  sdist("tiny", "2.0", { "src/tiny/__init__.py": "", "tests/test_it.py": "" }),
  sdist("native", "1.0", { "native/__init__.py": "", "native/fast.c": "" }),
);
const FILE = "requirements.txt";
const needing = (text, more) => treeWith({ [FILE]: text, ...more });
const sha = (name, version) => depot.releasesOf("PyPI", name).find((it) => it.version === version).sha256;
const moving = (source, to, file = FILE, from = "1.0") => upgraded(source, depot, file, "my-lib", from, to);

test("pins, includes, extras and markers decide what is installed", async () => {
  const source = needing('parent[more]==1.0\n-r more.txt\npytest\nwin==1; sys_platform == "win32"\n', {
    "more.txt": "My.Lib==1.0.0",
  });
  const installed = await install(source, depot);
  assert.deepEqual(installed.missing, []);
  assert.deepEqual(placesOf(installed), [
    "my-lib 1.0 .deps/mylib",
    "parent 1.0 .deps/parent.py",
    "tiny 2.0 .deps/tiny",
  ]);
  assert.ok(!installed.tree.has(".deps/tests"));
});

test("locks pin versions, and what only they list is not demanded", async () => {
  const toml = '[[package]]\nname = "my-lib"\nversion = "1.0"\n[[package]]\nname = "win"\nversion = "1"\n';
  const locks = { "poetry.lock": toml, "uv.lock": toml, "Pipfile.lock": '{"default":{"my-lib":{"version":"==1.0"}}}' };
  for (const [name, text] of Object.entries(locks)) {
    const source = treeWith({ [name]: text, "pyproject.toml": '[project]\ndependencies = ["my-lib"]' });
    const installed = await install(source, depot);
    assert.deepEqual([placesOf(installed), installed.missing], [["my-lib 1.0 .deps/mylib"], []]);
    assert.match((await moving(source, "1.1", "pyproject.toml")).refusal, /cannot be rewritten offline/);
  }
});

test("what is absent, needs compiling or has another hash is missing", async () => {
  const { missing, placed } = await install(needing("absent==1\nnative==1.0\nmy-lib==1.0 --hash=sha256:00"), depot);
  assert.deepEqual(missing, ["absent==1", "my-lib==1.0", "native==1.0 (as a wheel for Python 3.11.2 on Linux x86-64)"]);
  assert.deepEqual(placed, []);
});

test("a release that the source's own copy hides is not placed", async () => {
  const { missing, placed } = await install(needing("my-lib==1.1", { "src/mylib/__init__.py": "" }), depot);
  assert.deepEqual([missing, placed], [["my-lib==1.1 (src/mylib/__init__.py is in its way)"], []]);
});

test("a package cannot write into another's, or hide it", async () => {
  for (const path of ["mylib/__init__.py", "mylib/new.py", "mylib/data.txt", "mylib.py"]) {
    const both = await depotWith(
      wheel("my-lib", "1.0", { "mylib/__init__.py": "own" }),
      wheel("rude", "1", { [path]: "rude" }),
    );
    for (const text of ["my-lib==1.0\nrude==1", "rude==1\nmy-lib==1.0"]) {
      const { tree, missing } = await install(needing(text), both);
      assert.match(missing.join(), /is in its way/);
      assert.notEqual(textOf(tree, ".deps/mylib/__init__.py") === "own", textOf(tree, `.deps/${path}`) === "rude");
    }
  }
});

test("namespaces are shared, and start-up hooks are left out", async () => {
  const files = { "ns/a/__init__.py": "", "sitecustomize.py": "", "a.pth": "" };
  const shared = await depotWith(wheel("a", "1", files), wheel("b", "1", { "b-1.data/purelib/ns/b/__init__.py": "" }));
  const installed = await install(needing("a==1\nb==1"), shared);
  assert.deepEqual(placesOf(installed), ["a 1 .deps/ns/a", "b 1 .deps/ns/b"]);
  assert.ok(!installed.tree.has(".deps/sitecustomize.py") && !installed.tree.has(".deps/a.pth"));
});

test("an old release in .deps gives way to the pinned one", async () => {
  const { tree } = await moving((await install(needing("my-lib==1.0"), depot)).tree, "1.1");
  const installed = await install(tree, depot);
  assert.deepEqual(
    [placesOf(installed), installed.tree.has(".deps/mylib/old.py")],
    [["my-lib 1.1 .deps/mylib"], false],
  );
});

test("tags and markers are judged for the image", () => {
  for (const tag of ["py2.py3-none-any", "cp311-cp311-manylinux2014_x86_64", "cp37-abi3-manylinux_2_28_x86_64"])
    assert.ok(suitsTag(tag), tag);
  for (const tag of [
    "py2-none-any",
    "cp312-abi3-linux_x86_64",
    "cp310-cp310-linux_x86_64",
    "cp311-cp311-musllinux_1_1_x86_64",
    "py3-none-manylinux_2_39_x86_64",
  ])
    assert.ok(!suitsTag(tag), tag);
  assert.ok(holds('python_version > "3.9" and (os_name == "nt" or "linux" in sys_platform)'));
  assert.ok(holds("extra == 'A_b'", "a-b"));
  assert.ok(!holds('python_version < "3.8" or platform_machine not in "x86_64 AMD64"'));
});

test("only the pin changes in a manifest", async () => {
  const manifests = [
    [
      "pyproject.toml",
      '[project]\nversion = "1.0"\n# "my-lib==1.0"\ndependencies = ["my_lib[x] == V ; os_name != \'nt\'"]\n',
    ],
    ["pyproject.toml", '[tool.poetry.dependencies]\r\nother = "1.0"\r\nmy-lib = { version = "V" }\r\n'],
    ["setup.cfg", "[options]\ninstall_requires =\n    my-lib==V  # why\n    my-lib-two==1.0\n"],
    ["setup.py", "setup(version='1.0', install_requires=['my-lib==V'], extras_require={'a': [\"my-lib (==V)\"]})\n"],
    ["Pipfile", '[packages]\nmy-lib = "==V"\n'],
  ];
  for (const [path, text] of manifests) {
    const { tree } = await moving(treeWith({ [path]: text.replaceAll("V", "1.0") }), "1.1", path);
    assert.equal(textOf(tree, path), text.replaceAll("V", "1.1"));
    assert.ok(placesOf(await install(tree, depot)).includes("my-lib 1.1 .deps/mylib"), path);
  }
});

test("a range's floor rises, and its cap is respected", async () => {
  assert.equal(textOf((await moving(needing("my-lib>=0.5,<2"), "1.1", FILE, null)).tree, FILE), "my-lib>=1.1,<2");
  assert.match((await moving(needing("my-lib>=0.5,<2"), "2.0", FILE, null)).refusal, /excludes 2\.0/);
  assert.match((await moving(needing("my-lib==1.0,<2"), "2.0")).refusal, /excludes 2\.0/);
});

test("what the new release needs is moved, added with its hash, or asked for", async () => {
  assert.equal(
    textOf((await moving(needing("my-lib==1.0\ntiny==1.0\n"), "2.0")).tree, FILE),
    "my-lib==2.0\ntiny==2.0\n",
  );
  const hashed = (name, version) => `${name}==${version} \\\n    --hash=sha256:${sha(name, version)}\n`;
  assert.equal(
    textOf((await moving(needing(hashed("my-lib", "1.0")), "2.0")).tree, FILE),
    hashed("my-lib", "2.0") + hashed("tiny", "2.0"),
  );
  assert.match((await moving(needing("my-lib==1.0"), "3.0")).refusal, /Supply: absent>=1/);
  assert.match((await moving(needing("my-lib==1.0\nparent==1.0"), "2.0")).refusal, /Upgrade parent first/);
});

test("a requirements file keeps every other byte, however it is saved", async () => {
  const others = fc.array(fc.constantFrom("", "# my-lib==1.0 é", "my-lib2==1.0", "--no-binary :all:", "x==1.0 # y"), {
    maxLength: 3,
  });
  const spelling = fc.constantFrom("my-lib==", "  MY_LIB [a,b] == ", "my.lib===");
  const saved = fc.constantFrom(
    (it) => Buffer.from(it),
    (it) => Buffer.from(it, "latin1"),
    (it) => Buffer.from(`\ufeff${it}`),
    (it) => Buffer.from(`\ufeff${it}`, "utf16le"),
  );
  const gap = fc.constantFrom(undefined, " ", " \\\n    ");
  await fc.assert(
    fc.asyncProperty(
      others,
      others,
      spelling,
      gap,
      fc.constantFrom("\n", "\r\n"),
      saved,
      async (above, below, head, gap, end, save) => {
        const written = (version, digests) => {
          const hashes = gap ? digests.map((it) => `${gap}--hash=sha256:${it}`).join("") : "";
          return save(
            [...above, `${head}${version} ; os_name != "nt"${hashes}  # why`, ...below]
              .join("\n")
              .replaceAll("\n", end),
          );
        };
        const { tree } = await moving(needing(written("1.0", ["aa", "bb"])), "1.1");
        assert.deepEqual(tree.get(FILE).bytes, written("1.1", [sha("my-lib", "1.1")]));
      },
    ),
    SEEDED,
  );
});
