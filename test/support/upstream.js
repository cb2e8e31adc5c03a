import { execFileSync } from "node:child_process";
import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { writeFolder } from "../../dist/base/tree.js";
import { folderWith, treeWith } from "./files.js";

const FORGE = "https://github.com/example/";
const repositories = folderWith();

/** Sends git to the repositories made here, and lets it open no connection. */
export const LOCAL_GIT = {
  GIT_ALLOW_PROTOCOL: "file",
  GIT_CONFIG_COUNT: "1",
  GIT_CONFIG_KEY_0: `url.${repositories}/.insteadOf`,
  GIT_CONFIG_VALUE_0: FORGE,
};

/** Each commit is `{ message, files, tag }`, with all its files as a tree or an object. Returns a link to each. */
export function upstreamRepository(name, commits) {
  const folder = join(repositories, `${name}.git`);
  const identity = ["-c", "user.name=upstream", "-c", "user.email=upstream@localhost"];
  const git = (...args) => execFileSync("git", ["-C", folder, ...identity, ...args], { encoding: "utf8" }).trim();
  execFileSync("git", ["init", "--quiet", folder]);
  return commits.map(({ message, files, tag }) => {
    for (const each of readdirSync(folder)) if (each !== ".git") rmSync(join(folder, each), { recursive: true });
    writeFolder(folder, files instanceof Map ? files : treeWith(files));
    git("add", "--all", "--force");
    git("commit", "--quiet", "--allow-empty", "--message", message);
    if (tag) git("tag", tag);
    return `${FORGE}${name}/commit/${git("rev-parse", "HEAD")}`;
  });
}
