import { createPublicKey, type KeyObject } from "node:crypto";
import { statSync } from "node:fs";
import { join } from "node:path";
import type { Command } from "commander";
import { Fault } from "../../base/errors.js";
import { writeAtomically } from "../../base/files.js";
import { fingerprintOf } from "../../evidence/dsse.js";
import { existingKey, publicPem, signingKey } from "../../evidence/key.js";
import { readSource } from "../../task/load.js";
import { readPem } from "../addresses.js";
import { type Context, numberBetween, type RunCommand } from "../command.js";
import type { Line } from "../terminal.js";

async function exportCase({ app, terminal }: Context, id: number, out = "."): Promise<number> {
  const { issueEvidence } = await import("../../evidence/issue.js");
  const { name, zip } = await issueEvidence(await app.caseStore(), app.actor, id);
  const path = out.endsWith("/") || statSync(out, { throwIfNoEntry: false })?.isDirectory() ? join(out, name) : out;
  await writeAtomically(path, zip);
  terminal.result({ path }, [path]);
  return 0;
}

/** With no --trust, the home's own key, if it has one. */
function trustedKey(home: string, path: string | undefined): KeyObject | undefined {
  const key = path === undefined ? existingKey(home) : readPem(path);
  try {
    return key && createPublicKey(key);
  } catch {
    throw new Fault("usage", `${path} holds no public key. \`cofferdam evidence key\` prints the appliance's.`);
  }
}

async function verify(
  { app, terminal }: Context,
  path: string,
  options: { trust?: string; source?: string },
): Promise<number> {
  const [{ checkEvidence }, { decisionOf, findingOf }, { reading }] = await Promise.all([
    import("../../evidence/check.js"),
    import("../../evidence/statement.js"),
    import("../../cases/intake/context.js"),
  ]);
  const read = (from: string): ReturnType<typeof readSource> => reading(from, () => readSource(from));
  const trusted = trustedKey(app.home, options.trust);
  const checked = checkEvidence(
    await read(path),
    trusted,
    options.source === undefined ? undefined : await read(options.source),
  );
  const { valid, intact, problems, predicate, signer } = checked;
  const lines: Line[] = problems.map((problem) => [["red", "problem: "], problem]);
  if (predicate)
    lines.push(
      `${valid ? "" : "It claims: "}${predicate.case.advisory} in ${predicate.case.source}: ${findingOf(predicate)}; ${decisionOf(predicate)}.`,
    );
  terminal.result(checked, [
    ...lines,
    valid ? [["green", "valid"], ` - unchanged since the key ${signer} signed it`] : [["red", "not valid"]],
  ]);
  if (valid) return 0;
  const lacksOnlyTrustedKey = intact && !trusted && problems.length === 1;
  return lacksOnlyTrustedKey ? 3 : 1;
}

export function addEvidence(program: Command, run: RunCommand): void {
  const group = program.command("evidence").description("signed evidence for a change board");
  group
    .command("export")
    .description("write a case's evidence as a zip archive")
    .argument("<case>", "its number", numberBetween(1, Number.MAX_SAFE_INTEGER))
    .option("--out <path>", "a file or a folder (default: here)")
    .action((id: number, { out }: { out?: string }) => run((context) => exportCase(context, id, out)));
  group
    .command("verify")
    .description("check evidence, on any machine")
    .argument("<path>", "the archive, or the folder it was unpacked to")
    .option("--trust <pem>", "the appliance's public key (default: this home's)")
    .option("--source <path>", "also check that this folder or archive is the source, before or after the patch")
    .action((path: string, options: { trust?: string; source?: string }) =>
      run(
        (context) => verify(context, path, options),
        ({ message }) => ({ fields: { valid: false, problems: [message] } }),
      ),
    );
  group
    .command("key")
    .description("print the public key that this home signs with")
    .action(() =>
      run(async ({ app, terminal }) => {
        const key = signingKey(app.home);
        const publicKey = publicPem(key);
        const fingerprint = fingerprintOf(key);
        terminal.progress(`SHA-256 ${fingerprint}`);
        terminal.result({ publicKey, fingerprint }, terminal.json ? [] : [publicKey.trimEnd()]);
        return 0;
      }),
    );
}
