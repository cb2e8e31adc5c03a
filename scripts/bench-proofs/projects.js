// Makes a small project that depends on one release of a package, locked by the ecosystem's own tool.
import { execFile } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { promisify } from "node:util";

/** @typedef {{ ecosystem: string, package: string, imports?: string }} Library */
/** @typedef {(folder: string, library: Library, version: string) => Promise<void>} Maker */

/** @type {(cwd: string, program: string, ...args: string[]) => Promise<string>} */
const run = async (cwd, program, ...args) =>
  (await promisify(execFile)(program, args, { cwd, maxBuffer: 2 ** 26 })).stdout;

/** @type {(folder: string, files: Record<string, string>) => void} */
function write(folder, files) {
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), text);
  }
}

/** @type {Maker} */
async function npm(folder, { package: name }, version) {
  const manifest = {
    name: "service",
    version: "1.0.0",
    scripts: { test: "node --test" },
    dependencies: { [name]: version },
  };
  write(folder, {
    "package.json": `${JSON.stringify(manifest, null, 2)}\n`,
    "index.js": `exports.load = () => import("${name}");\n`,
    "test/load.test.js": `require("node:test")("it loads", async () => require("node:assert").ok(await require("..").load()));\n`,
  });
  await run(folder, "npm", "install", "--package-lock-only", "--omit-lockfile-registry-resolved", "--no-audit");
}

/** @type {Maker} */
async function pypi(folder, { package: name }, version) {
  const test = `import importlib
import importlib.metadata


def test_it_loads():
    files = importlib.metadata.files("${name}")
    tops = {file.parts[0].removesuffix(".py") for file in files if file.suffix == ".py"}
    assert [importlib.import_module(top) for top in tops if top.isidentifier() and top != "tests"]
`;
  write(folder, { "test_load.py": test });
  const flags = ["--dry-run", "--ignore-installed", "--quiet", "--report", "-"];
  /** @type {{ install: { metadata: { name: string, version: string } }[] }} */
  const report = JSON.parse(
    await run(folder, "python3", "-m", "pip", "install", ...flags, `${name}==${version}`, "setuptools<81"),
  );
  const pins = report.install.map(({ metadata }) => `${metadata.name}==${metadata.version}\n`);
  write(folder, { "requirements.txt": pins.join("") });
}

/** @type {Maker} */
async function go(folder, { package: name, imports = name }, version) {
  write(folder, {
    "go.mod": `module example.com/service\n\ngo 1.21\n\nrequire ${name} v${version}\n`,
    "service.go": `package service\n\nimport _ "${imports.replace(/\/internal\/.*/, "")}"\n\nconst Name = "service"\n`,
    "service_test.go": `package service\n\nimport "testing"\n\nfunc TestName(t *testing.T) {\n\tif Name == "" {\n\t\tt.Fail()\n\t}\n}\n`,
  });
  await run(folder, "go", "mod", "tidy", "-e");
}

const JUNIT =
  "<dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.13.2</version><scope>test</scope></dependency>";

/** @type {Maker} */
async function maven(folder, { package: name }, version) {
  const [group, artifact] = name.split(":");
  const pom = `<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>com.example</groupId>
  <artifactId>service</artifactId>
  <version>1.0</version>
  <properties><maven.compiler.release>17</maven.compiler.release></properties>
  <dependencies>
    <dependency><groupId>${group}</groupId><artifactId>${artifact}</artifactId><version>${version}</version></dependency>
    ${name === "junit:junit" ? "" : JUNIT}
  </dependencies>
</project>
`;
  const test = `public class LoadTest {
  @org.junit.Test public void isOnTheClassPath() {
    org.junit.Assert.assertTrue(System.getProperty("surefire.test.class.path").contains("${artifact}"));
  }
}
`;
  write(folder, { "pom.xml": pom, "src/test/java/LoadTest.java": test });
}

/** @type {Record<string, Maker>} */
export const PROJECT_MAKERS = { npm, PyPI: pypi, Go: go, Maven: maven };
