import type { JSONPath } from "jsonc-parser";
import { escapeRegExp } from "../../base/text.js";
import { CACHE_FOLDER } from "../../languages/language.js";
import type { ProjectFiles } from "../../languages/project-files.js";
import { quote } from "../../sandbox/transfer.js";
import type { ManagerWorkspace, Move } from "../ecosystem.js";
import { manifestAt } from "./manifest.js";

/** What sets one of Node's package managers apart from the others. */
export interface NodeTool {
  name: string;
  program: string;
  /** The release to drive. Another major would write its lockfile in another form. */
  release(files: ProjectFiles): string[];
  environment: string[];
  /** In frozen mode. */
  installs(files: ProjectFiles): string[];
  /** Has the tool bring its lockfile in line with the manifests, and resolve the moved packages again. */
  relock(workspace: ManagerWorkspace, moves: Move[]): Promise<unknown>;
  /** Where package.json overrides a package, under a parent or everywhere. */
  override(name: string, parent?: string): JSONPath;
  inEveryMember(script: string): string;
}

const namesOf = (moves: Move[]): string => [...new Set(moves.map(({ name }) => quote(name)))].join(" ");

function pinned(files: ProjectFiles, program: string): string | undefined {
  return new RegExp(`^${program}@(\\d+\\.\\d+\\.\\d+[\\w.-]*)`).exec(manifestAt(files).packageManager)?.[1];
}

export const npmLockfileOf = (files: ProjectFiles): string | undefined =>
  ["npm-shrinkwrap.json", "package-lock.json"].find((name) => files.has(name));

/**
 * Install scripts that download or publish fail, so the fallback runs scripts after the install. Peers were not
 * installed before npm 7.
 */
const withFallbacks = (command: string): string[] =>
  [command, `${command} --legacy-peer-deps`].flatMap((install) => [
    install,
    `${install} --ignore-scripts && { npm rebuild || true; }`,
  ]);

export const NPM_TOOL: NodeTool = {
  name: "npm",
  program: "npm",
  release: (files) => [pinned(files, "npm") ?? []].flat().map((version) => `npm npm@${version}`),
  environment: [],
  installs(files) {
    if (!npmLockfileOf(files)) return withFallbacks("npm install");
    // `npm ci` would throw away the packages that came with the source.
    if (files.has("node_modules")) return withFallbacks("npm install --no-save");
    // The last is for a lockfile that was already out of date.
    return [...withFallbacks("npm ci"), "npm install --no-save --legacy-peer-deps"];
  },
  relock({ project: { files }, run }, moves) {
    const lockfile = npmLockfileOf(files);
    const text = lockfile ? files.text(lockfile) : "";
    const version = /"lockfileVersion": *([123])/.exec(text)?.[1];
    const flags = [
      "--ignore-scripts",
      files.has("node_modules") ? "" : "--package-lock-only",
      version ? `--lockfile-version ${version}` : "",
      text.includes('"resolved"') ? "" : "--omit-lockfile-registry-resolved",
    ].join(" ");
    const relock = (more: string): string =>
      `npm install ${flags} ${more} && npm update ${namesOf(moves)} ${flags} ${more}`;
    return run(
      `${lockfile ? "" : "rm -f package-lock.json; "}{ ${relock("")}; } || { ${relock("--legacy-peer-deps")}; }`,
    );
  },
  override: (name, parent) => (parent ? ["overrides", parent, name] : ["overrides", name]),
  inEveryMember: (script) => `npm run ${script} --workspaces --if-present`,
};

const PNPM_BY_LOCKFILE: Record<string, string> = { "5.3": "6", "5.4": "7", "6.0": "8", "6.1": "8" };

export const PNPM_TOOL: NodeTool = {
  name: "pnpm",
  program: "pnpm",
  release(files) {
    const lockfile = /^lockfileVersion: *['"]?([\d.]+)/m.exec(files.text("pnpm-lock.yaml"))?.[1] ?? "";
    const inCi = /pnpm\/action-setup\S*\s+(?:name:.*\s+)?with:\s+version: *['"]?(9|10)\b/;
    const workflows = files.matching(/^\.github\/workflows\//).map((name) => files.text(name));
    const needsTen = /^(onlyBuiltDependencies|overrides):/m.test(files.text("pnpm-workspace.yaml"));
    const major = PNPM_BY_LOCKFILE[lockfile] ?? inCi.exec(workflows.join("\n"))?.[1] ?? (needsTen ? "10" : "9");
    return [`npm pnpm@${pinned(files, "pnpm") ?? major}`];
  },
  environment: [
    `export npm_config_store_dir=${CACHE_FOLDER}/pnpm npm_config_cache_dir=/tmp/pnpm-metadata`,
    "export npm_config_manage_package_manager_versions=false npm_config_use_node_version=",
  ],
  installs: () => ["pnpm install --frozen-lockfile", "pnpm install --frozen-lockfile --ignore-scripts"],
  relock({ project: { files }, run }, moves) {
    const flags = "--lockfile-only --ignore-scripts";
    const everywhere = files.has("pnpm-workspace.yaml") ? "--recursive" : "";
    const update = `pnpm update ${namesOf(moves)} --depth Infinity ${everywhere} ${flags}`;
    return run(`rm -rf /tmp/pnpm-metadata; pnpm install --no-frozen-lockfile ${flags} && ${update}`);
  },
  override: (name, parent) => ["pnpm", "overrides", parent ? `${parent}>${name}` : name],
  inEveryMember: (script) => `pnpm --recursive --no-bail run ${script}`,
};

/** Yarn 1 has no command that resolves an indirect dependency again. It does so for one that its lockfile lacks. */
function withoutEntries(lockfile: string, moves: Move[]): string {
  const isMoved = (entry: string): boolean =>
    moves.some(
      ({ name, from }) =>
        new RegExp(`^"?${escapeRegExp(name)}@`).test(entry) && entry.includes(`\n  version "${from}"`),
    );
  return lockfile
    .split(/^(?=[^\s#])/m)
    .filter((entry) => !isMoved(entry))
    .join("");
}

export const YARN_TOOL: NodeTool = {
  name: "yarn",
  program: "yarn",
  release: (files) => [`npm yarn@${pinned(files, "yarn") ?? "1.22.22"}`],
  environment: [`export YARN_CACHE_FOLDER=${CACHE_FOLDER}/yarn YARN_IGNORE_ENGINES=true`],
  installs: () => [
    "yarn install --frozen-lockfile",
    "yarn install --frozen-lockfile --ignore-scripts",
    "yarn install --pure-lockfile --ignore-scripts",
  ],
  async relock({ project, edit, run }, moves) {
    await edit(project.files.path("yarn.lock"), (text) => withoutEntries(text, moves));
    return run("yarn install --ignore-scripts");
  },
  override: (name, parent) => ["resolutions", parent ? `**/${parent}/${name}` : name],
  inEveryMember: (script) => `npm run ${script} --workspaces --if-present`,
};

export const BERRY_TOOL: NodeTool = {
  name: "yarn-berry",
  program: "yarn",
  release(files) {
    // Yarn 1 hands over to the release that a project keeps in its tree.
    const kept = /^yarnPath: *["']?([^"'\n]+)/m.exec(files.text(".yarnrc.yml"))?.[1];
    if (kept && files.has(kept)) return ["npm yarn@1.22.22"];
    const format = Number(/^__metadata:\n +version: *(\d+)/m.exec(files.text("yarn.lock"))?.[1]);
    return [`npm @yarnpkg/cli-dist@${pinned(files, "yarn") ?? (format >= 8 ? "4.9" : "3")}`];
  },
  environment: [`export YARN_GLOBAL_FOLDER=${CACHE_FOLDER}/yarn YARN_ENABLE_TELEMETRY=0`],
  installs: () => ["yarn install --immutable", "yarn install --immutable --mode=skip-build"],
  relock: ({ run }, moves) =>
    run(
      `export YARN_ENABLE_IMMUTABLE_INSTALLS=false; rm -rf "$YARN_GLOBAL_FOLDER/metadata"; yarn up --recursive ${namesOf(moves)} --mode=update-lockfile`,
    ),
  override: (name, parent) => ["resolutions", parent ? `${parent}/${name}` : name],
  inEveryMember: (script) => `npm run ${script} --workspaces --if-present`,
};
