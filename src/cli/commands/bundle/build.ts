import { join, resolve } from "node:path";
import { type Command, InvalidArgumentError } from "commander";
import { count, sizeOf } from "../../../base/text.js";
import { parseSize, readRecipe, SIZE_FORM, withSupplies } from "../../../bundle/build/recipe.js";
import { Bundle, Damaged, parseManifest } from "../../../bundle/bundle.js";
import { generateKeys, readPrivateKey, readPublicKeys } from "../../../bundle/keys.js";
import { MANIFEST, titleOf } from "../../../bundle/manifest.js";
import { bytesAt, isFolder } from "../../../eval/files.js";
import { type Context, numberBetween, type OnFault, prompterOf, type RunCommand, showing } from "../../command.js";
import { intakeContextOf } from "../../intake.js";
import { warningLines } from "../../present.js";
import type { Terminal } from "../../terminal.js";

interface BuildOptions {
  key: string;
  out: string;
  with?: string;
  since?: string[];
  serial?: number;
  volumeSize?: number;
  runtime?: string;
  offline?: boolean;
  yes?: boolean;
}

async function buildBundle(context: Context, given: string, options: BuildOptions): Promise<number> {
  const { app, terminal } = context;
  const { out, serial, offline = false } = options;
  const written = readRecipe(given);
  const recipe = {
    ...(options.with ? withSupplies(written, options.with) : written),
    volume_size: options.volumeSize ?? written.volume_size,
    runtime: options.runtime ? resolve(options.runtime) : written.runtime,
  };
  const key = readPrivateKey(options.key, app.env.COFFERDAM_KEY_PASSPHRASE);
  const since = (options.since ?? [])
    .map((path) => (isFolder(path) ? join(path, MANIFEST) : path))
    .map((path) => parseManifest(bytesAt(path), path));
  const [{ build }, { BundleContents }, { setupContextOf }] = await Promise.all([
    import("../../../bundle/build/build.js"),
    import("../../../bundle/build/bundle-contents.js"),
    import("../setup.js"),
  ]);
  const contents = new BundleContents(app.signal);
  const { caseStore, withSandboxes } = await intakeContextOf(app);
  const buildContext = {
    ...setupContextOf(app, offline ? "offline" : "online"),
    ...prompterOf(context, options.yes),
    contents,
    offline,
    withSandboxes,
    packages: caseStore.packages,
  };
  const manifest = await build(buildContext, recipe, { out, key, since, serial });
  const volumes = manifest.volumes.map((volume) => ({ ...volume, path: resolve(out, volume.name) }));
  const bytes = volumes.reduce((sum, volume) => sum + volume.bytes, 0);
  const { warnings } = contents;
  terminal.result(
    {
      path: resolve(out),
      name: manifest.name,
      serial: manifest.serial,
      since: manifest.since,
      volumes,
      bytes,
      warnings,
    },
    [
      ...warningLines(warnings),
      `${out} holds ${titleOf(manifest)}: ${sizeOf(bytes)} in ${count(volumes.length, "volume")}. Keep its ${MANIFEST}, for --since.`,
    ],
  );
  return 0;
}

export const namingProblems: OnFault = (fault) => ({
  fields: fault instanceof Damaged ? { valid: false, problems: fault.problems } : {},
});

async function verify(
  { terminal, signal }: { terminal: Terminal; signal: AbortSignal },
  folder: string,
  trust: string,
): Promise<number> {
  const bundle = Bundle.open(folder, readPublicKeys(trust));
  const { manifest, id, signer } = bundle;
  const problems = await bundle.problems(signal);
  if (problems.length > 0) throw new Damaged(problems);
  const { name, serial, application, since } = manifest;
  terminal.result({ valid: true, problems, name, serial, application, since, id, signer }, [
    [["green", "valid"], ` ${titleOf(manifest)}, in ${count(manifest.volumes.length, "volume")}, signed by ${signer}`],
  ]);
  return 0;
}

function size(text: string): number {
  const bytes = parseSize(text);
  if (bytes === undefined) throw new InvalidArgumentError(`It ${SIZE_FORM}.`);
  return bytes;
}

export function addBuilding(command: Command, run: RunCommand): void {
  const homeless = { homeless: true };
  command
    .command("keygen")
    .description("make an ECDSA P-384 key pair; COFFERDAM_KEY_PASSPHRASE encrypts the private key")
    .requiredOption("--out <dir>")
    .action(({ out }: { out: string }) =>
      run(
        showing(
          () => generateKeys(out, process.env.COFFERDAM_KEY_PASSPHRASE),
          ({ privateKey, publicKey, fingerprint }) => [
            `Keep ${privateKey} secret. Send ${publicKey} to the site apart from any bundle.`,
            `Its fingerprint is ${fingerprint}.`,
          ],
        ),
        undefined,
        homeless,
      ),
    );
  command
    .command("build")
    .description("on a connected machine, gather and sign all that a site needs")
    .argument("<recipe>", "a file, such as a site's request; or demo, 7b, 32b or content")
    .requiredOption("--key <pem>", "the private key")
    .requiredOption("--out <dir>", "a new folder")
    .option("--with <dir>", "add what is in its folders feeds, fixes, packages, tasks, suites and engine")
    .option("--since <bundles...>", "make a delta: leave out what these bundles, or their manifests, hold")
    .option(
      "--serial <n>",
      "orders bundles (default: above all that this home has built)",
      numberBetween(0, Number.MAX_SAFE_INTEGER),
    )
    .option("--volume-size <size>", "such as 700MiB (default: the recipe's, or 2GB)", size)
    .option("--runtime <dir>", "an unpacked Node (default: the recipe's, or else Node 24)")
    .option("--offline", "fetch nothing, and leave out feeds and tasks that were never fetched")
    .option("-y, --yes", "install system packages without asking")
    .action((recipe: string, options: BuildOptions) => run((context) => buildBundle(context, recipe, options)));
  command
    .command("verify")
    .description("check the signature and every volume, and run nothing of the bundle")
    .argument("<dir>")
    .requiredOption("--trust <pem>", "the public key, or several in one file")
    .action((folder: string, { trust }: { trust: string }) =>
      run((context) => verify(context, folder, trust), namingProblems, homeless),
    );
}
