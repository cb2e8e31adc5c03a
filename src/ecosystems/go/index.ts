import { posix } from "node:path";
import type { Tree } from "../../base/tree.js";
import { GO as LANGUAGE } from "../../languages/go/index.js";
import { ProjectFiles } from "../../languages/project-files.js";
import { quote } from "../../sandbox/transfer.js";
import type {
  Ecosystem,
  Gathering,
  Goal,
  Manager,
  ManagerWorkspace,
  Outline,
  Project,
  Resolution,
  UpgradeOption,
} from "../ecosystem.js";
import { folderOf } from "../inventory/format.js";
import { distinct, ownFiles, readingOf, teamManifests } from "../locked.js";
import { type PackageOrder, type Requirement, withRole } from "../order.js";
import { describeMoves } from "../plan.js";
import { REGISTRY_URL } from "../protocol.js";
import { compareVersions } from "../versions/compare.js";
import { directivesOf, GO } from "./formats.js";
import { GO_PROTOCOL } from "./registry.js";

const GO_MOD = /(^|\/)go\.mod$/;
/** On these, a path's second part names its owner. */
const SHARED_HOSTS = /^(github\.com|gitlab\.com|bitbucket\.org|codeberg\.org|gopkg\.in|golang\.org)\//;
/** These owners publish only public modules. */
const PUBLIC_OWNERS =
  /^(golang\.org\/x|google\.golang\.org|k8s\.io|sigs\.k8s\.io|go\.opentelemetry\.io|go\.uber\.org)$/;
const INTERNAL_HOST = /^[^/]*\b(internal|local|corp|lan|intranet|git|gitlab(?!\.com\/))\b|^[^./]*(\/|$)/;
const LOAD_ALL = "-deps -test";
const LOCAL_WORK = ".local.work";

function argumentsIn(files: ProjectFiles, name: string, verb: string): string[][] {
  try {
    return directivesOf(files.text(name)).flatMap(([first, ...rest]) => (first === verb ? [rest] : []));
  } catch {
    return [];
  }
}

/** From the project's folder. */
const modulesOf = ({ files, manifests }: Project): string[] =>
  manifests.filter((path) => path.endsWith("go.mod")).map((path) => files.name(folderOf(path)) || ".");

const patternsOf = (project: Project): string =>
  modulesOf(project)
    .map((folder) => quote(`./${posix.join(folder, "...")}`))
    .join(" ");

async function resolve({ run }: ManagerWorkspace): Promise<Resolution> {
  const listed = await run(
    "go list -mod=readonly -m -f '{{if not .Main}}{{.Path}} {{if not .Replace}}{{.Version}}{{end}}{{end}}' all",
  );
  const releases = [...listed.matchAll(/^(\S+) (\S*)$/gm)].map(([, name = "", version]) => ({
    name,
    version: version || null,
  }));
  return { releases, isExact: true };
}

async function* upgrade({ project, run }: ManagerWorkspace, { moves }: Goal): AsyncIterable<UpgradeOption> {
  const { files } = project;
  const requires = (folder: string, name: string, version: string | null): boolean =>
    argumentsIn(files, `${folder}/go.mod`, "require").some(
      (words) => words[0] === name && words[1] === (version ?? words[1]),
    );
  const inModules = (script: (releases: string[]) => string): string => {
    const steps = modulesOf(project).flatMap((folder, _, all) => {
      const own = moves.filter(({ name, from }) => all.length === 1 || requires(folder, name, from));
      const releases = own.map(({ name, to }) => quote(`${name}@${to}`));
      return own.length > 0 ? `(cd ${quote(folder)} && ${script(releases)})` : [];
    });
    const vendor = files.has("go.work") ? "go work vendor" : "go mod vendor";
    return [...steps, ...(files.has("vendor/modules.txt") ? [vendor] : [])].join(" && ") || "true";
  };
  // Tidying drops the old release's sums. It needs more modules than a build does, and a module that stands alone.
  const get = (releases: string[]): string => `go get ${releases.join(" ")}`;
  const edit = (release: string): string => `go mod edit -require ${release} && go mod download ${release}`;
  const scripts = [
    inModules((releases) => `export GOWORK=off && ${get(releases)} && go mod tidy`),
    inModules((releases) => `export GOWORK=off && ${get(releases)} && go list -mod=mod ${LOAD_ALL} ./... >/dev/null`),
    inModules(get),
    // `go get` reads the published releases of a workspace's own modules, which a request does not name.
    inModules((releases) => `export GOWORK=off && ${releases.map(edit).join(" && ")}`),
  ];
  for (const script of scripts)
    yield { detail: `Moved ${describeMoves(moves)}.`, apply: async () => void (await run(script)) };
}

/**
 * Go reads the published releases of a workspace's own modules, which a request does not name. This gives it a copy of
 * go.work that puts the modules' folders in their place.
 */
function withLocalModules(project: Project): string[] {
  const { files } = project;
  const folders = modulesOf(project);
  const folderOfModule = new Map(
    folders.map((folder) => [argumentsIn(files, `${folder}/go.mod`, "module")[0]?.[0], folder]),
  );
  const replacements = folders
    .flatMap((folder) => argumentsIn(files, `${folder}/go.mod`, "require"))
    .filter(([name]) => folderOfModule.has(name))
    .map(([name, version]) => quote(`-replace=${name}@${version}=./${folderOfModule.get(name)}`));
  if (!files.has("go.work") || replacements.length === 0) return [];
  const copy = `cp go.work ${LOCAL_WORK} && { cat go.work.sum >${LOCAL_WORK}.sum || true; }`;
  return [`${copy} && export GOWORK="$PWD/${LOCAL_WORK}" && go work edit ${distinct(replacements).join(" ")}`];
}

/** A test program that cannot be built uses nothing. */
const TESTS_IMPORT =
  '{{if and (eq .Name "main") (not .Error) (not .DepsErrors)}}{{range .Deps}}{{$.ImportPath}} {{.}}/{{println}}{{end}}{{end}}';

const isUsedByTests = (name: string): string =>
  `go list -e -test -f ${quote(TESTS_IMPORT)} $(go list -m -f '{{.Path}}/...') | grep -qF ${quote(`.test ${name}/`)}`;

export const GO_MANAGER: Manager = {
  name: "go",
  ecosystem: "Go",
  language: LANGUAGE,
  isInToolchain: true,
  tools: () => [],
  // The sum database cannot be asked from here. go.sum still checks all that it lists.
  environment: ({ files }) => [
    `export GOPROXY=${REGISTRY_URL}/go GOSUMDB=off${files.has("go.work") ? "" : " GOWORK=off"}`,
    `if [ -f ${LOCAL_WORK} ]; then export GOWORK="$PWD/${LOCAL_WORK}"; fi`,
  ],
  installs(project) {
    const load = (flags: string): string => `go list ${flags} ${patternsOf(project)} >/dev/null`;
    // A vendor folder that came beside the source is in no patch, so it must follow go.mod by itself.
    const refreshed = project.files.has("vendor/modules.txt") ? ` || { go mod vendor && ${load(LOAD_ALL)}; }` : "";
    const locally = withLocalModules(project).map((script) => `${script} && ${load(LOAD_ALL)}`);
    return [
      load(LOAD_ALL) + refreshed,
      ...locally,
      [...withLocalModules(project), load(`-e ${LOAD_ALL}`)].join(" && "),
    ];
  },
  commands(project) {
    const test = `go test -v -vet=off -count=1 ${patternsOf(project)}`;
    return [{ build: `go build ${patternsOf(project)}`, test }, { test }];
  },
  resolverFor: ({ files }) => (readingOf(GO, files.tree, files.path("go.mod")).more ? resolve : undefined),
  upgrade,
  alsoWrites: (project) =>
    ["vendor", ...modulesOf(project).map((folder) => `${folder}/go.sum`)].map((name) => project.files.path(name)),
};

function findProjects(tree: Tree): Project[] {
  const modules = ownFiles(tree, GO_MOD);
  const workspaces = ownFiles(tree, /(^|\/)go\.work$/).map((path): Project => {
    const files = new ProjectFiles(tree, folderOf(path));
    const members = argumentsIn(files, "go.work", "use").map(([folder = ""]) => files.path(`${folder}/go.mod`));
    const sums = files.has("go.work.sum") ? [files.path("go.work.sum")] : [];
    return { manager: GO_MANAGER, files, manifests: [path, ...sums, ...members.filter((member) => tree.has(member))] };
  });
  const alone = modules.filter((path) => !workspaces.some(({ manifests }) => manifests.includes(path)));
  return [
    ...workspaces,
    ...alone.map((path) => ({ manager: GO_MANAGER, files: new ProjectFiles(tree, folderOf(path)), manifests: [path] })),
  ];
}

const ownerOf = (name: string): string => name.split("/", SHARED_HOSTS.test(name) ? 2 : 1).join("/");

function importsOf(files: ProjectFiles): string[] {
  const found = files.matching(/^(?!.*(^|\/)(vendor|testdata)\/).*\.go$/).flatMap((name) => {
    const blocks = files.text(name).match(/^import\s*(\([^)]*\)|.*)/gm) ?? [];
    return [...blocks.join("\n").matchAll(/^(?:import)?[\s(]*[\w.]*\s*"([\w.~/-]+)"/gm)].map(([, path = ""]) => path);
  });
  return distinct(found).sort();
}

function outline(project: Project): Outline {
  const { files } = project;
  const folders = modulesOf(project);
  const inAll = (verb: string): string[][] => folders.flatMap((folder) => argumentsIn(files, `${folder}/go.mod`, verb));
  const own = inAll("module").map(([name = ""]) => name);
  const isWithin = (path: string, name: string): boolean => `${path}/`.startsWith(`${name}/`);
  const sums = ["go.work.sum", ...folders.map((folder) => `${folder}/go.sum`)]
    .map((name) => files.text(name))
    .join("\n");
  const fromGoSum = [...sums.matchAll(/^(\S+) (v[^\s/]+)(\/go\.mod)? /gm)].map(
    ([, name = "", version, modOnly]): Requirement => ({
      role: "locked",
      name,
      version,
      ...(modOnly && { with: ["go.mod"] }),
    }),
  );
  const whole = new Set(fromGoSum.filter((each) => !each.with).map(({ name, version }) => `${name} ${version}`));
  const replaced = inAll("replace").map(([name]) => name);
  const required = inAll("require").filter(([name = ""]) => !own.includes(name) && !replaced.includes(name));
  const imported = importsOf(files).filter((path) => required.some(([name = ""]) => isWithin(path, name)));
  const goLine = inAll("go")
    .map(([version = ""]) => version)
    .sort((a, b) => compareVersions("", a, b) ?? 0)
    .at(-1);
  const teamModules = teamManifests(project, GO_MOD).flatMap((path) => argumentsIn(files, files.name(path), "module"));
  const owners = teamModules.map(([name = ""]) => ownerOf(name)).filter((owner) => !PUBLIC_OWNERS.test(owner));
  return {
    requirements: distinct([
      ...fromGoSum.filter((each) => !each.with || !whole.has(`${each.name} ${each.version}`)),
      ...required.map(([name = "", version]): Requirement => ({ role: "wanted", name, version })),
      ...imported
        .filter((path) => !own.some((name) => isWithin(path, name)))
        .map((name): Requirement => ({ role: "import", name })),
      ...(goLine ? [{ role: "property" as const, name: "go", version: goLine }] : []),
    ]),
    registries: [],
    mayBePrivate: (name) => name !== "go" && (owners.includes(ownerOf(name)) || INTERNAL_HOST.test(name)),
  };
}

async function gather(order: PackageOrder, { index, rehearse }: Gathering): Promise<void> {
  const fetches = withRole(order, "locked", "missing").flatMap(({ name, version, with: only }) =>
    (version ? ["mod", ...(only?.includes("go.mod") ? [] : ["zip"])] : []).map((kind) =>
      index.serveFile({ name, version: version ?? "", filename: `${version}.${kind}` }),
    ),
  );
  await Promise.all(fetches);
  // Of a workspace's several versions of a module, Go takes the highest.
  const wanted = withRole(order, "wanted").sort((a, b) => compareVersions("Go", a.version ?? "", b.version ?? "") ?? 0);
  const lines = (requirements: Requirement[]): string[] =>
    requirements.map(({ name, version }) => `require ${name} ${version}`);
  const imports = withRole(order, "import").map(({ name }) => `import _ ${JSON.stringify(name)}`);
  const goMod = [
    "module stand.in/project",
    `go ${withRole(order, "property")[0]?.version ?? "1.16"}`,
    ...lines(distinct(wanted, ({ name }) => name)),
  ];
  const standIn = {
    "go.mod": `${goMod.join("\n")}\n`,
    "imports.go": `${["package project", ...imports].join("\n")}\n`,
  };
  await rehearse(standIn, `go list -e -mod=mod ${LOAD_ALL} ./... >/dev/null && go mod tidy -e`);
  // A lower version in one module of a workspace is upgraded from that version, so it is rehearsed too.
  for (const { name, version } of wanted)
    if (order.upgrades.some((each) => each.name === name) && !goMod.includes(`require ${name} ${version}`))
      await rehearse(
        { "go.mod": [...goMod.slice(0, 2), `require ${name} ${version}\n`].join("\n") },
        "go mod download",
      );
}

export const GO_ECOSYSTEM: Ecosystem = {
  name: "Go",
  protocol: GO_PROTOCOL,
  findProjects,
  outline,
  gather,
  isUsedByTests,
  locateInstalled: (name) =>
    `go list -m -f ${quote(`vendor/{{.Path}}\t{{or .Dir (print "vendor/" .Path)}}\t{{.Version}}`)} ${quote(name)} || true`,
};
