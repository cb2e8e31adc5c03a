import type { Command } from "commander";
import { count } from "../../../base/text.js";
import { readPublicKeys } from "../../../bundle/keys.js";
import { type Context, prompterOf, type RunCommand } from "../../command.js";
import { intakeContextOf } from "../../intake.js";
import { warningLines } from "../../present.js";
import { namingProblems } from "./build.js";

async function load(context: Context, folder: string, trust: string): Promise<number> {
  const { loadBundle } = await import("../../../bundle/home/load.js");
  const loaded = await loadBundle(
    await intakeContextOf(context.app),
    folder,
    readPublicKeys(trust),
    prompterOf(context).say,
  );
  const { bundle, packages, resumed, warnings } = loaded;
  const next = resumed.length > 0 ? " A running server takes them up; with none, run `cofferdam work`." : "";
  context.terminal.result(loaded, [
    ...warningLines(warnings),
    `Loaded ${bundle}, with ${count(packages, "new package file")}. Queued ${count(resumed.length, "case")} again.${next}`,
  ]);
  return 0;
}

export function addLoad(command: Command, run: RunCommand): void {
  command
    .command("load")
    .description("take a content bundle into this home, and queue the cases that waited for it")
    .argument("<dir>")
    .requiredOption("--trust <pem>", "the public key, or several in one file")
    .action((folder: string, { trust }: { trust: string }) =>
      run((context) => load(context, folder, trust), namingProblems),
    );
}
