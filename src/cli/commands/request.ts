import { statSync } from "node:fs";
import { resolve } from "node:path";
import type { Command } from "commander";
import { Fault, fileProblem } from "../../base/errors.js";
import { writeAtomically } from "../../base/files.js";
import { count, some } from "../../base/text.js";
import { exportRequest, REQUEST_TITLE, type RequestOptions, requestOptionsSchema } from "../../cases/request.js";
import { textAt } from "../../eval/files.js";
import { type Context, parsed, type RunCommand } from "../command.js";
import type { Line } from "../terminal.js";

async function write(
  { app, terminal }: Context,
  { out, ...options }: RequestOptions & { out: string },
): Promise<number> {
  if (statSync(out, { throwIfNoEntry: false })?.size && !textAt(out).includes(REQUEST_TITLE))
    throw new Fault("usage", `${out} is there already, and is not a request. Name another file.`);
  const { text, ...request } = exportRequest(await app.caseStore(), app.actor, parsed(requestOptionsSchema, options));
  await writeAtomically(out, text).catch((error: unknown) => {
    throw new Fault("usage", `Cannot write ${out}: ${fileProblem(error)}.`);
  });
  const { needs, proofs, cases, withheld, byHand } = request;
  const leftOut = `It leaves out ${some(withheld, 20)}, which may be private. Bring those in by \`package add\` or a mirror; if they are public, give --include-private.`;
  terminal.result({ path: resolve(out), ...request }, [
    needs.length + proofs.length > 0
      ? `${out} asks for what ${count(cases.length, "case")} lack${cases.length === 1 ? "s" : ""}: the packages of ${count(needs.length, "project")}, and upstream's tests of ${count(proofs.length, "flaw")}. Read it, and give it to \`cofferdam bundle build\` on a connected machine.`
      : `No case waits for anything that a registry has, so ${out} asks for nothing.`,
    ...(withheld.length > 0 ? [leftOut] : []),
    ...byHand.map((each): Line => [["yellow", "by hand: "], each]),
  ]);
  return 0;
}

export function addRequest(program: Command, run: RunCommand): void {
  program
    .command("request")
    .description("ask the connected side for what the waiting cases lack")
    .command("export")
    .description("write the request, as a recipe for `bundle build`")
    .requiredOption("--out <file>")
    .option("--include-private", "also name the packages that may be your own")
    .option("--no-proofs", "name no advisory, and so ask for none of upstream's tests")
    .option("--private <patterns...>", "more names to leave out, such as '@acme/*'")
    .action((options: RequestOptions & { out: string }) => run((context) => write(context, options)));
}
