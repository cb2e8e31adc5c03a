import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { strToU8, zipSync } from "fflate";
import { componentSchema } from "../../dist/ecosystems/component.js";
import { inventory } from "../../dist/ecosystems/inventory/inventory.js";
import { SEEDED, treeWith } from "../support/files.js";

const json = (value) => JSON.stringify(value, null, 2);
const property = (name) => `\${${name}}`;
const of = (files) => inventory(treeWith(files));
const listed = (files, kind = "dependency") =>
  of(files)
    .components.filter((component) => component.kind === kind)
    .map(({ name, version, folder }) => `${name}@${version}${folder ? ` in ${folder}` : ""}`)
    .sort();
const unresolved = (files) => of(files).unresolved.map(({ file }) => file);
const artifact = (name, version) =>
  `<groupId>g</groupId><artifactId>${name}</artifactId>${version ? `<version>${version}</version>` : ""}`;
const needs = (...artifacts) =>
  `<dependencies>${artifacts.map((one) => `<dependency>${one}</dependency>`).join("\n")}</dependencies>`;

/** A file, its text, and the dependencies that it names. */
const SAMPLES = [
  [
    "package-lock.json",
    json({
      lockfileVersion: 3,
      packages: {
        "": { name: "app", version: "1.0.0" },
        "node_modules/alias": { name: "real", version: "2.0.0" },
        "node_modules/alias/node_modules/@s/b": { version: "1.0.0" },
        "node_modules/member": { link: true },
        "packages/member": { version: "0.1.0" },
      },
    }),
    "@s/b@1.0.0 real@2.0.0",
  ],
  [
    "npm-shrinkwrap.json",
    json({
      lockfileVersion: 1,
      dependencies: {
        a: { version: "npm:@s/real@2.0.0", dependencies: { b: { version: "github:o/b#abc" } } },
        c: { version: "file:../c" },
      },
    }),
    "@s/real@2.0.0 b@null",
  ],
  [
    "yarn.lock",
    '# v1\n\n"@s/a@^1", "@s/a@^1.1":\n  version "1.2.0"\n  dependencies:\n    version "^9"\n\n"x@npm:b@2":\n  version "2.0.0"\n',
    "@s/a@1.2.0 b@2.0.0",
  ],
  [
    "berry/yarn.lock",
    '__metadata:\n  version: 8\n\n"x@npm:a@^1":\n  version: 1.2.0\n  resolution: "a@npm:1.2.0"\n\n"app@workspace:.":\n  version: 0.0.0-use.local\n  resolution: "app@workspace:."\n',
    "a@1.2.0",
  ],
  [
    "5/pnpm-lock.yaml",
    "lockfileVersion: 5.4\npackages:\n  /@s/a/1.0.0_b@2.0.0: {}\n  /b_c.js/2.0.0: {}\n",
    "@s/a@1.0.0 b_c.js@2.0.0",
  ],
  [
    "9/pnpm-lock.yaml",
    "lockfileVersion: '9.0'\npackages:\n  '@s/a@1.0.0(b@2.0.0)': {}\n  b.js@2.0.0: {}\n",
    "@s/a@1.0.0 b.js@2.0.0",
  ],
  [
    "requirements/prod.txt",
    "# pins\n--index-url https://example.org\nA[x,y] == 1.0 ; os_name == 'nt' \\\n  --hash=sha256:00\nb>=2 # why\nc==1.*\n-e .\n-e git+https://example.org/d#egg=d\n./e_f-3.1-py3-none-any.whl\n",
    "A@1.0 b@null c@null d@null e_f@3.1",
  ],
  ["pdm.lock", '[[package]]\nname = "a"\nversion = ""\n', "a@null"],
  ["poetry.lock", '[[package]]\nname = "a"\nversion = "1.0"\n', "a@1.0"],
  [
    "uv.lock",
    '[[package]]\nname = "a"\nversion = "1.0"\n[[package]]\nname = "app"\nsource = { editable = "." }\n',
    "a@1.0",
  ],
  [
    "Pipfile.lock",
    json({ _meta: { x: 1 }, default: { a: { version: "==1.0" } }, develop: { b: { git: "u" } } }),
    "a@1.0 b@null",
  ],
  [
    "go.mod",
    "module m\ngo 1.21\nrequire (\n\ta v1.0.0 // indirect\n\tb v1.0.0\n\tc v1.0.0\n)\nrequire d v1.0.0\nreplace (\n\ta => a v1.1.0\n\tb => fork v2.0.0\n\tc v0.9.0 => c v3.0.0\n)\nreplace d => ../d\n",
    "a@v1.1.0 b@null c@v1.0.0 d@null fork@v2.0.0 stdlib@null",
  ],
  [
    "pom.xml",
    `<project>${artifact("app", "1")}<properties><v>1.10</v><loop>${property("loop")}</loop></properties>\n<dependencyManagement>${needs(artifact("b", "2.0"))}</dependencyManagement>${needs(artifact("a", property("v")), artifact("b"), artifact("c", "[1,2)"), artifact("d", property("loop")))}</project>`,
    "g:a@1.10 g:b@2.0 g:c@null g:d@null",
  ],
  ["gradle.lockfile", "# generated\ng:a:1.0=compileClasspath\nempty=x\n", "g:a@1.0"],
  [
    "build.gradle",
    "dependencies {\n  api 'g:a:1.0'\n  api(\"g:b:$v\")\n  api group: 'g', name: 'c', version: '2.0'\n}\n",
    "g:a@1.0 g:b@null g:c@2.0",
  ],
  [
    "Cargo.lock",
    '[[package]]\nname = "a"\nversion = "1.0.0"\nsource = "registry+u"\n[[package]]\nname = "app"\nversion = "0.1.0"\n',
    "a@1.0.0",
  ],
  [
    "Cargo.toml",
    '[dependencies]\na = "1.0.0"\nx = { package = "b", version = "=2.0.0" }\nc = { path = "c" }\n',
    "a@null b@2.0.0",
  ],
  [
    "Gemfile.lock",
    "GEM\n  specs:\n    a (1.0-x86_64-linux)\n      b (= 9)\n    b (2.0.rc1)\n\nDEPENDENCIES\n  a\n",
    "a@1.0 b@2.0.rc1",
  ],
  [
    "composer.lock",
    json({ packages: [{ name: "v/a", version: "v1.0" }], "packages-dev": [{ name: "v/b", version: "2.0" }] }),
    "v/a@v1.0 v/b@2.0",
  ],
  [
    "packages.lock.json",
    json({ version: 1, dependencies: { net8: { A: { type: "Direct", resolved: "1.0" }, own: { type: "Project" } } } }),
    "A@1.0",
  ],
  [
    "a.csproj",
    '<Project><ItemGroup><PackageReference Include="A" Version="1.0" /><PackageReference Include="B" /></ItemGroup></Project>',
    "A@1.0 B@null",
  ],
  [
    "pyproject.toml",
    '[project]\ndependencies = ["a==1.0", "b (>=2)"]\n[tool.poetry.dependencies]\npython = "^3"\nc = "^1"\nd = "2.0"\n',
    "a@1.0 b@null c@null d@2.0",
  ],
  ["setup.cfg", "[options]\ninstall_requires =\n    a==1.0\n    # old\n    b\nzip_safe = no\n", "a@1.0 b@null"],
  ["setup.py", "setup(install_requires=[\"a[x]==1.0\", # why\n  'b'],\n)\n", "a@1.0 b@null"],
];

for (const [path, text, expected] of SAMPLES) {
  test(`${path} is read, however it was saved`, () => {
    for (const saved of [text, `\ufeff${text.replaceAll("\n", "\r\n")}`, Buffer.from(`\ufeff${text}`, "utf16le")]) {
      assert.deepEqual(listed({ [`deep/${path}`]: saved }), expected.split(" "));
      assert.deepEqual(of({ [path]: saved }).problems, []);
    }
    const unmarked = of({ [path]: Buffer.from(text, "utf16le") });
    assert.match(JSON.stringify(unmarked.problems), /byte-order mark/);
    assert.equal(unmarked.unresolved.length, 1);
  });
}

test("a file that cannot be read is a problem, and leaves its ecosystem unresolved", () => {
  for (const [path] of SAMPLES.filter(([path]) => !/^(setup\.|build\.gradle)/.test(path))) {
    const { problems, unresolved } = of({ [path]: "<<<<<<< HEAD\n{ what\n" });
    assert.ok(problems[0]?.startsWith(`${path}: `), path);
    assert.equal(unresolved[0].file, path);
  }
  assert.deepEqual(inventory(new Map([["yarn.lock", { kind: "link", target: "x" }]])).problems, [
    "yarn.lock: it could not be read: it is a link.",
  ]);
  assert.deepEqual(of({ "mix.exs": "" }).unresolved, [{ ecosystem: "Hex", file: "mix.exs" }]);
});

test("damaged files never throw, and give only well-formed components", () => {
  fc.assert(
    fc.property(fc.constantFrom(...SAMPLES), fc.nat(300), fc.nat(20), fc.string(), ([path, text], at, cut, added) => {
      for (const component of of({ [path]: text.slice(0, at) + added + text.slice(at + cut) }).components) {
        assert.equal(componentSchema.parse(component).file, path);
      }
    }),
    SEEDED,
  );
});

const lockOf = (versions) =>
  json({
    lockfileVersion: 3,
    packages: Object.fromEntries(
      Object.entries(versions).map(([name, version]) => [`node_modules/${name}`, { version }]),
    ),
  });

test("a lockfile settles only the ranges that it meets", () => {
  const manifest = json({ dependencies: { a: "^1.0.0" }, peerDependencies: { p: "*" } });
  assert.deepEqual(listed({ "package.json": manifest }), ["a@null", "p@null"]);
  assert.deepEqual(unresolved({ "package.json": manifest }), ["package.json"]);
  const locked = { "package.json": manifest, "package-lock.json": lockOf({ a: "1.2.0" }) };
  assert.deepEqual([listed(locked), unresolved(locked)], [["a@1.2.0"], []]);
  const members = {
    ...locked,
    "packages/x/package.json": json({ name: "x", dependencies: { a: "1.x" } }),
    "packages/y/package.json": json({ dependencies: { x: "*" } }),
    "old/package.json": json({ dependencies: { a: "^0.5.0" } }),
  };
  assert.deepEqual([listed(members), unresolved(members)], [["a@1.2.0", "a@null"], ["old/package.json"]]);
});

test("files that leave dependencies unnamed are unresolved", () => {
  for (const compiled of ["a==1 --hash=sha256:00", "a==1\n    # via b"]) {
    assert.deepEqual(unresolved({ "requirements.txt": compiled, "package.json": "{}" }), []);
  }
  for (const [path, text] of Object.entries({
    "requirements.txt": "a>=1 --hash=sha256:00",
    "Gemfile.lock": "GEM\n  specs:\n    a\n\nDEPENDENCIES\n  a\n",
    "yarn.lock": "",
    "gradle.lockfile": "\n",
    "dev-requirements.txt": "a==1",
    "package-lock.json": lockOf({ alias: "github:o/real#abc" }),
    "setup.py": "setup(install_requires=read())",
    "pyproject.toml": '[project]\ndynamic = ["dependencies"]',
    "go.mod": "module m\ngo 1.16\nrequire a v1.0.0",
    "pom.xml": `<project>${needs(artifact("a", "1"))}</project>`,
    "build.gradle": "dependencies { api libs.a }",
  })) {
    assert.deepEqual(unresolved({ [path]: text }), [path]);
  }
});

test("requirements follow their includes, and say when one is missing", () => {
  const files = { "requirements.txt": "-r base.txt\n-c gone.txt\na", "base.txt": "-r requirements.txt\na==1" };
  assert.deepEqual(listed(files), ["a@1"]);
  assert.deepEqual(of(files).problems, ["gone.txt: it could not be read: it is not in the tree."]);
});

test("a Maven module takes versions from its parent, and may set them anew", () => {
  const managed = needs(artifact("a", property("v")), artifact("b", property("w")));
  const files = {
    "pom.xml": `<project>${artifact("top", "3")}<properties><v>1</v><w>1</w></properties><dependencyManagement>${managed}</dependencyManagement></project>`,
    "m/pom.xml": `<project><parent>${artifact("top", "3")}</parent><artifactId>m</artifactId><properties><w>2</w></properties>${needs(artifact("a"))}</project>`,
  };
  assert.deepEqual(listed(files), ["g:a@1", "g:a@1", "g:b@1", "g:b@2"]);
  assert.deepEqual(listed(files, "self"), ["g:m@3 in m", "g:top@3"]);
});

test("jars are known by their properties, or else by name", () => {
  const jar = zipSync({ "META-INF/maven/g/a/pom.properties": strToU8("groupId=g\r\nartifactId=a\r\nversion=1.0\r\n") });
  const files = {
    "app.war": Buffer.from(zipSync({ "WEB-INF/lib/a-1.0.jar": jar })),
    "lib/b-c-2.1.jar": Buffer.from(zipSync({})),
    "bad.jar": "x",
  };
  assert.deepEqual(listed(files), ["b-c@2.1", "g:a@1.0"]);
  assert.deepEqual(unresolved(files), ["lib/b-c-2.1.jar", "bad.jar"]);
});

test("a project says what it is, once", () => {
  const header = "#define CJSON_VERSION_MAJOR 1\n#define CJSON_VERSION_MINOR 7\n#define CJSON_VERSION_PATCH 15\n";
  for (const [files, expected] of [
    [{ "package.json": json({ name: "a", version: "1.0.0" }), "dist/a.js": "/*! a v1.0.0 */" }, "a@1.0.0"],
    [
      {
        "PKG-INFO": "Name: A\nVersion: 1.0\n",
        "setup.py": 'setup(name="a", version=v())',
        "A.egg-info/PKG-INFO": "Name: A\nVersion: 1.0\n",
      },
      "A@1.0",
    ],
    [{ "pyproject.toml": '[project]\nname = "a-b"', "src/a_b/__init__.py": '__version__ = "2.0"\n' }, "a-b@2.0"],
    [{ "setup.py": 'NAME = "a"\nsetup(name=NAME, version="1.0")' }, "a@1.0"],
    [{ "go.mod": "module a.org/m\n" }, "a.org/m@null"],
    [{ "configure.ac": "AC_INIT([The Tool (x)], [4.2.0], [bugs], [tool])" }, "tool@4.2.0"],
    [{ "configure.ac": "AC_INIT([jq], [jq_version])" }, "jq@null"],
    [{ "CMakeLists.txt": `set(V 1.2)\nproject(Tool\n  VERSION ${property("V")} LANGUAGES C)` }, "tool@1.2"],
    [{ "CMakeLists.txt": "project(cJSON C)", "cJSON.h": header }, "cjson@1.7.15"],
    [
      {
        README: "= GIFLIB =",
        "gif_lib.h": "#define GIFLIB_MAJOR 5\n#define GIFLIB_MINOR 2\n#define GIFLIB_RELEASE 1\n",
      },
      "giflib@5.2.1",
    ],
  ]) {
    assert.deepEqual([listed(files, "self"), listed(files, "vendored")], [[expected], []]);
  }
});

test("copies are found with their folders", () => {
  const files = {
    "CMakeLists.txt": "project(app VERSION 1.0)",
    "third_party/expat/lib/expat.h":
      "#  define XML_MAJOR_VERSION 2\n#  define XML_MINOR_VERSION 4\n#  define XML_MICRO_VERSION 3\n",
    "src/z/zlib.h":
      '#define ZLIB_VERSION "1.2.11"\n#define ZLIB_VER_MAJOR 1\n#define ZLIB_VER_MINOR 2\n#define Z_ABI_VERSION "3.0"\n',
    "deps/lua/lua.h": '#define LUA_VERSION "Lua 5.1"\n#define LUA_RELEASE "Lua 5.1.5"\n',
    "deps/jq/configure.ac": "AC_INIT([jq], [1.6])",
    "external/m/package.json": json({ name: "minimist", version: "1.2.5", devDependencies: { tap: "*" } }),
    "static/j.min.js": "/*! jQuery v3.4.1 | (c) */",
    "static/own.js": "// Added in 1.2.3\n",
    "py/Six-1.0.dist-info/METADATA": "Name: Six\nVersion: 1.0\n",
    "app/_vendor/vendor.txt": "idna==3.4\ntomli==2.0\n",
    "app/_vendor/tomli.py": "",
    "app/_vendor/idna/__init__.py": "",
  };
  assert.deepEqual(listed(files, "vendored"), [
    "Six@1.0 in py",
    "idna@3.4 in app/_vendor/idna",
    "jq@1.6 in deps/jq",
    "jquery@3.4.1 in static",
    "libexpat@2.4.3 in third_party/expat",
    "lua@5.1.5 in deps/lua",
    "minimist@1.2.5 in external/m",
    "tomli@2.0 in app/_vendor",
    "zlib@1.2.11 in src/z",
  ]);
  assert.deepEqual([listed(files), unresolved(files)], [[], []]);
});

test("an installed package is a copy only where no lockfile names it", () => {
  const files = {
    "package-lock.json": lockOf({ a: "1.0.0", b: "2.0.0" }),
    "node_modules/a/package.json": json({ name: "a", version: "1.0.0" }),
    "node_modules/a/package-lock.json": lockOf({ c: "1.0.0" }),
    "node_modules/b/package.json": json({ name: "b", version: "1.0.0" }),
    "node_modules/b/test/package.json": "broken",
    "go.mod": "module m\ngo 1.21\nrequire x.org/d v1.0.0\n",
    "vendor/modules.txt": "# x.org/d v1.0.0\n## explicit\nx.org/d\n# x.org/e v0.1.0\n",
  };
  assert.deepEqual(listed(files), ["a@1.0.0", "b@2.0.0", "stdlib@null", "x.org/d@v1.0.0"]);
  assert.deepEqual(listed(files, "vendored"), ["b@1.0.0 in node_modules/b", "x.org/e@v0.1.0 in vendor/x.org/e"]);
  assert.deepEqual(of(files).problems, []);
});

test("a copy with no manifest is named by its folder, and leaves its ecosystem unresolved", () => {
  const files = {
    "vendor/minimist/index.js": "",
    "vendor/qs.min.js": "",
    "vendor/notes/README.md": "",
    "app/_vendor/__init__.py": "",
    "app/_vendor/h11/__init__.py": "",
    "app/_vendor/h11/_version.py": '__version__ = "0.15.0"\n',
    "third_party/jq-1.6/src/jv.c": "",
    "third_party/jq-1.6/a.py": "",
    "third_party/jq-1.6/src/jv.h": "",
    "third_party/z/src/zlib.h": '#define ZLIB_VERSION "1.2.11"',
    "third_party/z/deflate.c": "",
    "third_party/jq-1.6/onig/configure.ac": "AC_INIT([onig], [6.9])",
    "deps/cJSON.h": '#define CJSON_VERSION "1.7.15"',
    "deps/cJSON.c": "",
    "vendor/x.org/o/listed/a.go": "",
    "vendor/x.org/o/unlisted/a.go": "",
    "vendor/modules.txt": "# x.org/o/listed v1.0.0\n",
  };
  assert.deepEqual(listed(files, "vendored"), [
    "cjson@1.7.15 in deps",
    "h11@0.15.0 in app/_vendor/h11",
    "jq@null in third_party/jq-1.6",
    "minimist@null in vendor/minimist",
    "onig@6.9 in third_party/jq-1.6/onig",
    "qs@null in vendor",
    "x.org/o/listed@v1.0.0 in vendor/x.org/o/listed",
    "x.org/o/unlisted@null in vendor/x.org/o/unlisted",
    "zlib@1.2.11 in third_party/z",
  ]);
  assert.deepEqual(
    of(files).unresolved.map(({ ecosystem }) => ecosystem),
    ["npm", "npm", "PyPI", "", "Go"],
  );
});

test("a Go module under vendor is a copy, and a jar's sources lie above its META-INF", () => {
  const module = { "vendor/x.org/d/go.mod": "module x.org/d\nrequire e v1.0.0\n", "vendor/x.org/d/d.go": "" };
  assert.deepEqual([listed(module, "vendored"), listed(module)], [["x.org/d@null in vendor/x.org/d"], []]);
  assert.deepEqual(listed({ ...module, "vendor/modules.txt": "# x.org/d v1.0.0\n" }, "vendored"), [
    "x.org/d@v1.0.0 in vendor/x.org/d",
  ]);
  const pom = `<project>${artifact("a", "1")}</project>`;
  assert.deepEqual(listed({ "META-INF/maven/g/a/pom.xml": pom }, "self"), ["g:a@1"]);
  assert.deepEqual(listed({ "deps/a/META-INF/maven/g/a/pom.xml": pom }, "vendored"), ["g:a@1 in deps/a"]);
});

/** A conditional dependency ends in `?`. */
const marked = (files) =>
  of(files)
    .components.filter(({ kind }) => kind === "dependency")
    .map(({ name, version, conditional }) => `${name}@${version}${conditional ? "?" : ""}`)
    .sort()
    .join(" ");

test("go.mod gives the standard library's version, or the lowest that it can be", () => {
  for (const [directives, version, atLeast] of [
    ["go 1.22.0\ntoolchain go1.22.1", "1.22.1"],
    ["go 1.21\ntoolchain go1.23rc2-custom", "1.23.0-rc.2"],
    ["go 1.23.4\ntoolchain go1.22.1", null, "1.23.4"],
    ["go 1.24\ntoolchain default", null, "1.24.0-rc.1"],
    ["go 1.20", null, "1.11.0"],
    ["", null, "1.11.0"],
  ]) {
    const found = of({ "go.mod": `module m\n${directives}\n` }).components.find(({ name }) => name === "stdlib");
    assert.deepEqual([found.version, found.atLeast], [version, atLeast], directives);
  }
});

test("a Gradle catalog is read in each of its notations, unless lockfiles say more", () => {
  const catalog = `[versions]
a = "1.0"
e = { strictly = "[1,2)", prefer = "1.5" }
[libraries]
a = { module = "g:a", version.ref = "a" }
b = "g:b:2.0"
c = { group = "g", name = "c", version = { strictly = "3.0" } }
d = { module = "g:d" }
e = { module = "g:e", version.ref = "e" }
`;
  const files = { "gradle/libs.versions.toml": catalog, "build.gradle": "dependencies { api libs.a }" };
  assert.equal(marked(files), "g:a@1.0 g:b@2.0 g:c@3.0 g:d@null g:e@null");
  assert.equal(marked({ ...files, "gradle.lockfile": "g:a:1.1=compileClasspath\n" }), "g:a@1.1");
});

test("a Gradle rule overrules a declared version, and one that is not understood leaves it in doubt", () => {
  const each = (condition) =>
    `resolutionStrategy.eachDependency { d ->\n  if (${condition}) {\n d.useVersion '1.0' } }`;
  for (const [rule, expected] of [
    ["resolutionStrategy.force 'g:a:1.0'", "g:a@1.0 g:a@2.0?"],
    ['resolutionStrategy {\n  force(\n"g:b:1.0",\n "g:a:1.0")\n}', "g:a@1.0 g:a@2.0? g:b@1.0"],
    ["resolutionStrategy.forcedModules = ['g:a:1.0']", "g:a@1.0 g:a@2.0?"],
    ["substitute module('g:a') using module('g:a:1.0')", "g:a@1.0 g:a@2.0?"],
    ["api('g:a') {\n  version {\n strictly '1.0' } }", "g:a@1.0 g:a@2.0?"],
    [each("d.requested.group == 'g'"), "g:a@1.0 g:a@2.0?"],
    [each("d.requested.group == 'g' && d.requested.name == 'b'"), "g:a@2.0 g:b@1.0"],
    [each("d.requested.group != 'h'"), "g:a@2.0 g:a@null"],
    ['resolutionStrategy.force "g:a:$old"', "g:a@2.0 g:a@null"],
    ["resolutionStrategy.force libs.a", "g:a@2.0 g:a@null"],
    ["// resolutionStrategy.force 'g:a:1.0'\nargs '--force', 'x'", "g:a@2.0"],
    ["api 'g:b:1.0!!'", "g:a@2.0 g:b@1.0"],
  ]) {
    assert.equal(marked({ "build.gradle": `dependencies {\n  api 'g:a:2.0'\n}\n${rule}\n` }), expected, rule);
  }
  assert.equal(marked({ "gradle/rules.gradle": "resolutionStrategy.force 'g:a:1.0'" }), "g:a@1.0");
});

test("Maven's default profiles count, and what only another profile or management names is conditional", () => {
  const setting = (version) => `<properties><v>${version}</v></properties>`;
  const usual = "<activation><activeByDefault>true</activeByDefault></activation>";
  const profiles = (...all) => `<profiles>${all.map((one) => `<profile>${one}</profile>`).join("")}</profiles>`;
  const using = needs(artifact("a", property("v")));
  for (const [more, expected] of [
    [profiles(usual + setting("1")), "g:a@1"],
    [profiles(setting("1")), "g:a@1? g:a@2"],
    [profiles(usual + setting("1"), needs(artifact("b", "3"))), "g:a@1 g:a@2? g:b@3?"],
    [profiles(usual + needs(artifact("a", "1"))), "g:a@1"],
    [profiles(needs(artifact("b", property("v"))), setting("1")), "g:a@1? g:a@2 g:b@1? g:b@2?"],
    [`<dependencyManagement>${needs(artifact("b", "3"))}</dependencyManagement>`, "g:a@2 g:b@3?"],
  ]) {
    assert.equal(marked({ "pom.xml": `<project>${setting("2")}${using}${more}</project>` }), expected, more);
  }
  const parent = `<project>${artifact("p", "1")}${setting("2")}${profiles(setting("1"))}</project>`;
  const child = `<project><parent>${artifact("p", "1")}</parent>${using}</project>`;
  assert.equal(marked({ "pom.xml": parent, "m/pom.xml": child }), "g:a@1? g:a@2");
});

test("requirements under another name, in UTF-16 with no mark, leave their ecosystem unresolved", () => {
  const files = { "requirements.txt": "a==1.0\n", "deps/prod.txt": Buffer.from("b==2.0\r\n", "utf16le") };
  assert.ok(unresolved(files).includes("deps/prod.txt"));
  assert.match(JSON.stringify(of(files).problems), /deps\/prod\.txt.*byte-order mark/);
});
