import type { Command } from "commander";
import type { RunCommand } from "../../command.js";
import { addBuilding } from "./build.js";
import { addLoad } from "./load.js";
import { addSite } from "./site.js";
import { addSteps } from "./steps.js";
import { addTrust } from "./trust.js";

export function addBundle(program: Command, run: RunCommand): void {
  const command = program
    .command("bundle")
    .description("build a signed bundle, and check, load, install or roll back one with no network");
  for (const add of [addBuilding, addLoad, addSite, addTrust, addSteps]) add(command, run);
}
