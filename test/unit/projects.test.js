import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { readFolder } from "../../dist/base/tree.js";
import { ECOSYSTEMS } from "../../dist/ecosystems/index.js";
import { inventory } from "../../dist/ecosystems/inventory/inventory.js";
import { orderSchema } from "../../dist/ecosystems/order.js";
import { PackageIndex } from "../../dist/ecosystems/package-index.js";
import { LANGUAGES } from "../../dist/languages/index.js";
import { ProjectFiles } from "../../dist/languages/project-files.js";
import { findProjects, titleOf } from "../../dist/projects/find.js";
import { orderFor, withoutNames } from "../../dist/projects/order.js";
import { withResolutions } from "../../dist/projects/resolved.js";
import { runtimeOf } from "../../dist/projects/runtime.js";
import { Random } from "../../dist/verifier/derive/random.js";
import { caseStoreAt } from "../support/case-store.js";
import { affecting, osv } from "../support/feeds.js";
import { fileWith, folderWith, ROOT, treeWith } from "../support/files.js";

const SAMPLES = readdirSync(join(ROOT, "test/projects")).map((name) => [
  name,
  readFolder(join(ROOT, "test/projects", name)),
]);

function orderOf(project) {
  const outline = ECOSYSTEMS.find(({ name }) => name === project.manager.ecosystem).outline(project);
  return orderFor({}, { project, outline, runtime: runtimeOf(project, {}), ownImage: false, flaw: [], missed: [] });
}

test("every ecosystem finds its sample, with tests to run and an order that names nothing of the project", () => {
  const seen = new Set();
  for (const [name, tree] of SAMPLES) {
    const [project, ...others] = findProjects(tree);
    const { order, private: doubtful } = orderOf(project);
    seen.add(order.ecosystem);
    assert.deepEqual([others, doubtful], [[], []], name);
    assert.ok(project.manager.commands(project)[0].test, name);
    assert.ok(orderSchema.parse(order).requirements.length > 0, name);
    assert.doesNotMatch(JSON.stringify(order), /shop|folders|"names"|"lists"|words/, name);
  }
  assert.deepEqual([...seen].sort(), ECOSYSTEMS.map(({ name }) => name).sort());
});

test("a damaged manifest never stops a project from being found and ordered", () => {
  const random = new Random(7);
  for (const [name, tree] of SAMPLES) {
    const manifests = findProjects(tree)[0].manifests;
    for (let round = 0; round < 20; round++) {
      const path = random.pick(manifests);
      const text = tree.get(path).bytes.toString();
      const at = random.below(text.length);
      const damaged =
        text.slice(0, at) + random.pick(["", "\0", '"', "{", "<", "$(", "\n"]) + text.slice(at + random.below(200));
      for (const project of findProjects(new Map([...tree, ...treeWith({ [path]: damaged })]))) {
        project.manager.commands(project);
        assert.ok(orderSchema.safeParse(orderOf(project).order).success, `${name}: ${damaged}`);
      }
    }
  }
});

test("a monorepo's projects are all found, and a workspace counts once", () => {
  const tree = treeWith({
    "package.json": '{"workspaces":["web/*"]}',
    "package-lock.json": "{}",
    "web/shop/package.json": "{}",
    "web/shop/node_modules/a/package.json": "{}",
    "api/go.mod": "module shop.test/api\n",
    "jobs/pyproject.toml": "",
    "jobs/uv.lock": "",
    "native/CMakeLists.txt": "",
  });
  assert.deepEqual(findProjects(tree).map(titleOf), [
    "the npm project",
    "the go project in api/",
    "the uv project in jobs/",
    "the CMake project in native/",
  ]);
});

test("a script that only prints is no test", () => {
  for (const script of ["echo no tests yet", 'echo "Error: no test specified" && exit 1', "true", "exit 0"]) {
    const [project] = findProjects(treeWith({ "package.json": JSON.stringify({ scripts: { test: script } }) }));
    assert.equal(project.manager.commands(project)[0].test, undefined, script);
  }
});

test("the runtime is chosen from the project's own files", () => {
  const workflow = ".github/workflows/ci.yml";
  for (const [language, files, program] of [
    ["node", { ".nvmrc": "v22.3.0\r\n" }, "nodejs=22"],
    ["node", { ".nvmrc": "lts/hydrogen" }, "nodejs=18"],
    ["node", { "package.json": '{"engines": {"node": ">=23"}}' }, "nodejs=24"],
    ["node", { [workflow]: "        node-version: [16, 18]\n" }, "nodejs=18"],
    ["python", { ".python-version": "3.13.1" }, "python=3.13"],
    ["python", { "pyproject.toml": 'requires-python = ">=3.12"' }, "python=3.12"],
    ["python", { "pyproject.toml": 'python = "~3.9"' }, "python=3.9"],
    ["java", { "pom.xml": "<maven.compiler.source>1.8</maven.compiler.source>" }, "openjdk=8"],
    ["java", { "build.gradle": "languageVersion = JavaLanguageVersion.of(25)" }, "openjdk=25"],
    ["go", { "go.mod": "go 1.27.1\n" }, "go-nocgo=1.27"],
    ["rust", { "rust-toolchain.toml": '[toolchain]\nchannel = "1.80.1"\n' }, "rust=1.80"],
  ])
    assert.equal(LANGUAGES[language].runtimeOf(new ProjectFiles(treeWith(files), "")).programs[0], program);
});

test("names that may be the team's own are left out of an order", () => {
  const dependency = (name) =>
    `<dependency><groupId>${name}</groupId><artifactId>core</artifactId><version>1</version></dependency>`;
  for (const files of [
    { "package.json": '{"name":"@bank/app","dependencies":{"@bank/core":"^1","public":"^1"}}' },
    { "pyproject.toml": '[project]\nname = "bank-app"\ndependencies = ["bank-core", "public"]\n' },
    {
      "go.mod": "module github.com/bank/app\nrequire github.com/bank/core v1.0.0\nrequire github.com/a/public v1.0.0\n",
    },
    {
      "pom.xml": `<project><groupId>com.bank.app</groupId><artifactId>app</artifactId><dependencies>${dependency("com.bank.lib")}${dependency("org.public")}</dependencies></project>`,
    },
    {
      "build.gradle":
        'group = "com.bank"\ndependencies {\n  implementation "com.bank.lib:core:1"\n  implementation "org.public:core:1"\n}\n',
    },
    {
      "Cargo.toml":
        '[package]\nname = "app"\n[dependencies]\nbank-core = { version = "1", registry = "own" }\npublic = "1"\n',
    },
  ]) {
    const { order, private: doubtful } = orderOf(findProjects(treeWith(files))[0]);
    const sent = JSON.stringify(withoutNames(order, (name) => doubtful.includes(name)).order);
    assert.match(sent, /public/);
    assert.doesNotMatch(sent, /bank/);
  }
});

test("what a tool resolves overrules the scan, and clears nothing that another install could use", () => {
  function versionsAfter(files, name, version, isExact) {
    const tree = treeWith(files);
    const [project] = findProjects(tree);
    const ranges = [{ type: "ECOSYSTEM", events: [{ introduced: "0" }, { fixed: "2.0.0" }] }];
    const flaw = [{ ecosystem: project.manager.ecosystem, name, ranges, versions: [] }];
    const { components } = withResolutions(
      inventory(tree),
      new Map([[project, { releases: [{ name, version }], isExact }]]),
      flaw,
    );
    return components.filter((each) => each.name === name).map((each) => each.version);
  }
  const declared =
    "<dependencies><dependency><groupId>g</groupId><artifactId>a</artifactId><version>1.0.0</version></dependency></dependencies>";
  const pom = (inside) => ({ "pom.xml": `<project><groupId>o</groupId><artifactId>o</artifactId>${inside}</project>` });
  const ranged = { "package.json": '{"dependencies":{"a":">=1"}}' };
  assert.deepEqual(
    versionsAfter({ "build.gradle": 'dependencies { implementation "g:a:1.0.0" }' }, "g:a", "2.0.0", true),
    ["2.0.0"],
  );
  assert.deepEqual(versionsAfter(pom(""), "g:a", "1.0.0", true), ["1.0.0"]);
  assert.deepEqual(
    versionsAfter(pom(`<profiles><profile><id>live</id>${declared}</profile></profiles>`), "g:a", "2.0.0", true),
    ["1.0.0", "2.0.0"],
  );
  assert.deepEqual(versionsAfter(ranged, "a", "2.0.0", false), [null]);
  assert.deepEqual(versionsAfter(ranged, "a", "1.5.0", false), ["1.5.0"]);
});

test("a scan gives its doubts about Go's standard library as one finding", async () => {
  const caseStore = caseStoreAt();
  const fixedIn = { "CVE-2099-0001": "1.22.0", "CVE-2099-0002": "1.23.5", "CVE-2099-0003": "1.23.8" };
  await caseStore.advise(
    ...Object.entries(fixedIn).map(([id, fixed]) => osv(id, { affected: [affecting("Go", "stdlib", fixed)] })),
  );
  await caseStore.source("api", { "go.mod": "module shop.test/api\n\ngo 1.23.0\n" });
  const { report } = await caseStore.take("scanSource", { source: "api" });
  const findings = caseStore.findings.of(report.id);
  assert.deepEqual(
    findings.map(({ advisory }) => advisory),
    ["CVE-2099-0003"],
  );
  assert.match(findings[0].doubt, /The same holds for CVE-2099-0002\.$/);
});

test("what a Cargo.lock has fallen behind on is asked for too", () => {
  const crate = (name, version) =>
    `[[package]]\nname = "${name}"\nversion = "${version}"\nsource = "registry+https://github.com/rust-lang/crates.io-index"\n`;
  const files = {
    "Cargo.toml":
      '[package]\nname = "app"\n[dependencies]\nkept = "1.0"\nraised = "2"\n[dev-dependencies]\nadded = "0.3"\n',
    "Cargo.lock": crate("kept", "1.2.0") + crate("raised", "1.0.0"),
  };
  const { requirements } = orderOf(findProjects(treeWith(files))[0]).order;
  assert.deepEqual(
    requirements.map(({ role, name, version }) => `${role} ${name} ${version}`),
    ["locked kept 1.2.0", "locked raised 1.0.0", "wanted raised 2", "wanted added 0.3"],
  );
});

test("a Kotlin library is at hand where its JVM jar is, and not where only its description is", async () => {
  const { packages } = caseStoreAt();
  for (const filename of ["io-1.0.module", "io-jvm-1.0.jar", "io-2.0.module", "io-jvm-2.0.module"]) {
    const [, artifact, version] = /^(.+)-(\d\.\d)\./.exec(filename);
    await packages.keepFile({ ecosystem: "Maven", name: `g:${artifact}`, version, filename }, fileWith(filename));
  }
  const { protocol } = ECOSYSTEMS.find(({ name }) => name === "Maven");
  assert.deepEqual(await new PackageIndex(protocol, packages).versions("g:io"), ["1.0"]);
});

test("a test runner is asked for its report, also where the script sets NODE_OPTIONS", () => {
  const jest = "node node_modules/jest/bin/jest.js";
  const cwd = folderWith({
    "node_modules/jest/bin/jest.js":
      "console.log(process.argv[2], process.env.NODE_OPTIONS.includes('--no-warnings'));",
    "set-env.js": `require("child_process").spawn("${jest}", { shell: true, stdio: "inherit", env: { ...process.env, NODE_OPTIONS: "--no-warnings" } });`,
    "package.json": JSON.stringify({
      scripts: {
        bare: `NODE_OPTIONS=--no-warnings ${jest}`,
        quoted: `true && NODE_OPTIONS='--no-deprecation --no-warnings' ${jest}`,
        program: "node set-env.js",
      },
    }),
  });
  const env = { ...process.env, NODE_OPTIONS: `--require ${join(ROOT, "appliance/project/node-reporters.cjs")}` };
  for (const script of ["bare", "quoted", "program"])
    assert.equal(
      execFileSync("npm", ["run", "--silent", script], { cwd, env, encoding: "utf8" }),
      "--json true\n",
      script,
    );
});

const privateNamesOf = (files) => findProjects(treeWith(files)).map((project) => orderOf(project).private);

test("a name is left out of every project's order when one project shows the team's namespace", () => {
  const pom = (group) => `<project><groupId>${group}</groupId><artifactId>app</artifactId></project>`;
  for (const [files, name] of [
    [
      { "a/package.json": '{"dependencies":{"@bank/core":"^1"}}', "b/package.json": '{"name":"@bank/app"}' },
      "@bank/core",
    ],
    [{ "a/requirements.txt": "bank-core\n", "b/pyproject.toml": '[project]\nname = "bank-app"\n' }, "bank-core"],
    [
      { "a/go.mod": "module tools\nrequire github.com/bank/core v1.0.0\n", "b/go.mod": "module github.com/bank/app\n" },
      "github.com/bank/core",
    ],
    [
      {
        "a/build.gradle": 'dependencies {\n  implementation "com.bank.lib:core:1"\n}\n',
        "b/pom.xml": pom("com.bank.app"),
      },
      "com.bank.lib:core",
    ],
  ]) {
    assert.deepEqual(privateNamesOf(files).flat(), [name]);
    const withSample = Object.entries(files).map(([path, text]) => [path.replace(/^b\//, "examples/"), text]);
    assert.deepEqual(privateNamesOf(Object.fromEntries(withSample)).flat(), []);
  }
});

test("Pipfile.lock says which index a package is from, also for a requirements file beside it", () => {
  const sources = [
    { name: "pypi", url: "https://pypi.org/simple" },
    { name: "own", url: "https://packages.bank.example/simple" },
  ];
  const locked = { "bank-open": { index: "pypi", version: "==1" }, ledger: { index: "own", version: "==1" } };
  const files = {
    "pyproject.toml": '[project]\nname = "bank-app"\n',
    Pipfile: "[packages]\n",
    "Pipfile.lock": JSON.stringify({ _meta: { sources }, default: { ...locked, "bank-core": { version: "==1" } } }),
    "requirements.txt": "bank-open==1\nledger==1\nbank-core==1\n",
  };
  assert.deepEqual(privateNamesOf(files), [
    ["ledger", "bank-core"],
    ["ledger", "bank-core"],
  ]);
});
