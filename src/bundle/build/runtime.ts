import { cpSync, existsSync, readdirSync, readFileSync, renameSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { Fault } from "../../base/errors.js";
import { runProgram } from "../../base/programs.js";
import { ensureSqlite } from "../../setup/sqlite.js";
import { SQLITE_MODULE } from "./application.js";
import { type BuildContext, cached } from "./context.js";
import { readBinary } from "./elf.js";
import { supportedNode } from "./supported-node.js";
import { endOfLife } from "./targets.js";

/** Compiles better-sqlite3 against another Node's headers, once. */
async function sqliteFor(buildContext: BuildContext, prefix: string, version: string, source: string): Promise<string> {
  const sqliteVersion = JSON.parse(readFileSync(join(source, "package.json"), "utf8")).version;
  const folder = await cached(buildContext, `sqlite-${sqliteVersion}-for-${version}`, async (into) => {
    if (!existsSync(join(prefix, "include/node/node.h")))
      throw new Fault("usage", `${prefix} has no include/node/node.h, which building for that Node needs.`);
    buildContext.say(`building the SQLite module for Node ${version}`);
    const copy = join(into, "source");
    cpSync(source, copy, { recursive: true, filter: (path) => path !== join(source, "build") });
    // node-gyp puts npm's settings before its own flags, and a builder's may name other headers.
    const build = `npm_config_nodedir="$RUNTIME" node-gyp rebuild --release --jobs max`;
    await runProgram(["env", `RUNTIME=${prefix}`, "npm", "exec", "--offline", "-c", build], {
      cwd: copy,
      signal: buildContext.signal,
    });
    renameSync(join(copy, SQLITE_MODULE), join(into, "module.node"));
    await runProgram([join(prefix, "bin/node"), "-e", "require(process.argv[1])", join(into, "module.node")]);
    rmSync(copy, { recursive: true });
  });
  return join(folder, "module.node");
}

function noticesIn(prefix: string): string[] {
  const candidates = ["LICENSE", "share/doc/nodejs/LICENSE", "share/doc/nodejs/copyright"].map((name) =>
    join(prefix, name),
  );
  const folder = join(prefix, "licenses");
  const ofPackages = existsSync(folder) ? readdirSync(folder).map((name) => join(folder, name)) : [];
  return [...candidates.filter(existsSync), ...ofPackages];
}

/** If conda installed this Node, the conda packages that its files came from. */
function condaPackagesOf(prefix: string, files: string[]): { name: string; version: string; licence: string }[] {
  const records = join(prefix, "conda-meta");
  return (existsSync(records) ? readdirSync(records) : []).flatMap((file) => {
    const record = file.endsWith(".json") ? JSON.parse(readFileSync(join(records, file), "utf8")) : {};
    const isUsed = files.some((path) => record.files?.includes(path));
    return isUsed ? { name: record.name, version: record.version, licence: record.license } : [];
  });
}

/** Adds a Node, the libraries that it brings, and SQLite built for it. Returns its version. */
export async function addRuntime(
  buildContext: BuildContext,
  given: string | undefined,
  sqlite: { path: string; folder: string },
): Promise<string> {
  const { contents } = buildContext;
  const node = join(given ?? (await supportedNode(buildContext)), "bin/node");
  if (!existsSync(node)) throw new Fault("usage", `${given} has no bin/node. Name an unpacked Node.`);
  const prefix = dirname(dirname(node));
  const [version = "", abi] = (await runProgram([node, "-p", "process.versions.node + ' ' + process.versions.modules"]))
    .trim()
    .split(" ");
  const endOfLifeDate = endOfLife(version);
  if (endOfLifeDate && endOfLifeDate < new Date().toISOString())
    contents.warnings.push(
      `Node ${version} has had no security fixes since ${endOfLifeDate}. Give a later one with --runtime.`,
    );

  const files = new Set(["bin/node"]);
  for (const path of files) {
    await contents.addFile(`runtime/${path}`, join(prefix, path), { executable: path === "bin/node" });
    // The system's own libraries are built for this machine, so they are not bundled.
    for (const name of prefix === "/usr" ? [] : (readBinary(join(prefix, path))?.libraries ?? []))
      if (existsSync(join(prefix, "lib", name))) files.add(`lib/${name}`);
  }
  const parts = condaPackagesOf(prefix, [...files]).map((each) => ({ type: "library" as const, ...each }));
  const notices = noticesIn(prefix);
  if (notices.length === 0) contents.warnings.push(`${prefix} has no LICENSE, so the bundle lacks the text of Node's.`);
  contents.components.push({
    type: "platform",
    name: "node",
    version,
    purl: `pkg:generic/node@${version}`,
    licence: "MIT",
    notices,
    parts,
  });

  if (abi === process.versions.modules) await ensureSqlite(buildContext);
  const module =
    abi === process.versions.modules
      ? join(sqlite.folder, SQLITE_MODULE)
      : await sqliteFor(buildContext, prefix, version, sqlite.folder);
  await contents.addFile(`${sqlite.path}/${SQLITE_MODULE}`, module);
  return version;
}
