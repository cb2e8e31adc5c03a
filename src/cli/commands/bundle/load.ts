import type { Command } from "commander";
import { count } from "../../../base/text.js";
import { readPublicKeys } from "../../../bundle/keys.js";
import { attendantOf, type Context, type Run } from "../../command.js";
import { clerkOf } from "../../errands.js";
import { warningLines } from "../../present.js";
import { namingProblems } from "./build.js";

async function load(context: Context, folder: string, trust: string): Promise<number> {
  const { loadBundle } = await import("../../../bundle/home/load.js");
  const loaded = await loadBundle(await clerkOf(context.app), folder, readPublicKeys(trust), attendantOf(context).say);
  const { bundle, packages, resumed, warnings } = loaded;
  const next = resumed.length > 0 ? " A running server takes them up; with none, run `cofferdam work`." : "";
  context.terminal.result(loaded, [
    ...warningLines(warnings),
    `Loaded ${bundle}, with ${count(packages, "new package file")}. Queued ${count(resumed.length, "case")} again.${next}`,
  ]);
  return 0;
}

export function addLoad(command: Command, run: Run): void {
  command
    .command("load")
    .description("take a content bundle into this home, and queue the cases that waited for it")
    .argument("<dir>")
    .requiredOption("--trust <pem>", "the public key, or several in one file")
    .action((folder: string, { trust }: { trust: string }) =>
      run((context) => load(context, folder, trust), namingProblems),
    );
}
