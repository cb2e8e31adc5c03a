import { posix } from "node:path";
import type { Package } from "../component.js";
import { connected } from "./outcome.js";

/** Lockfiles that only their own tool can write, with the command that does it. */
const FOREIGN = new Map([
  ["yarn.lock", "yarn upgrade NAME@VERSION"],
  ["pnpm-lock.yaml", "pnpm update NAME@VERSION"],
  ["bun.lock", "bun update NAME@VERSION"],
  ["poetry.lock", "poetry update --lock NAME"],
  ["uv.lock", "uv lock --upgrade-package NAME==VERSION"],
  ["pdm.lock", "pdm update NAME"],
  ["pylock.toml", "pip lock NAME==VERSION"],
  ["Pipfile.lock", "pipenv upgrade NAME==VERSION"],
  ["Cargo.lock", "cargo update -p NAME --precise VERSION"],
  ["Gemfile.lock", "bundle update --conservative NAME"],
  ["composer.lock", "composer update NAME:VERSION"],
  ["packages.lock.json", "dotnet add package NAME --version VERSION"],
  ["gradle.lockfile", "gradle dependencies --update-locks NAME"],
]);

export function refuseForeign(file: string, { name, version }: Package): void {
  const command = FOREIGN.get(posix.basename(file));
  if (command)
    throw connected(
      file,
      command.replace("NAME", () => name).replace("VERSION", () => version),
    );
}
