import { machine } from "node:os";
import { join } from "node:path";
import { Fault, messageOf } from "../../base/errors.js";
import { productVersion } from "../../base/files.js";
import { type Toolchain, toolchainImage } from "../../sandbox/toolchains.js";
import { ensureImages } from "../../setup/images.js";
import type { Application, BundleManifest } from "../manifest.js";
import { addApplication } from "./application.js";
import type { BundleContents } from "./bundle-contents.js";
import { addContent } from "./content.js";
import type { BuildContext } from "./context.js";
import { type Binary, readBinary } from "./elf.js";
import { addImage } from "./images.js";
import { addCuda, addLibstdcxx } from "./libraries.js";
import { addModel } from "./models.js";
import { addNeeds } from "./needs.js";
import { type PackOptions, pack, requireEmpty } from "./pack.js";
import type { BundleRecipe } from "./recipe.js";
import { addRuntime } from "./runtime.js";
import { serialFor } from "./serials.js";
import { incompatibilities, newestOf } from "./targets.js";

const MAX_PROBLEMS_SHOWN = 10;

/** The binaries that run on the host. All others run in containers. */
function binariesIn({ files }: BundleContents): Map<string, Binary> {
  const candidates = [...files].filter(
    ([path, { executable }]) => /^(app|lib|runtime)\//.test(path) && (executable || /\.(node|so)\b/.test(path)),
  );
  return new Map(
    candidates.flatMap(([path, { from }]): [string, Binary][] => {
      try {
        const binary = typeof from === "string" && readBinary(from);
        return binary ? [[path, binary]] : [];
      } catch (error) {
        throw new Fault("input_malformed", `Cannot tell what ${from} needs of its host: ${messageOf(error)}.`);
      }
    }),
  );
}

async function addProgram(buildContext: BuildContext, { gpu, runtime, targets }: BundleRecipe): Promise<Application> {
  const { contents } = buildContext;
  if (process.arch !== "x64") throw new Fault("usage", "A bundle with the application can be built only on x86-64.");
  const node = await addRuntime(buildContext, runtime, await addApplication(contents, gpu !== "none"));
  if (gpu !== "none") await addCuda(buildContext);
  // The launcher looks for this file.
  if (gpu === "required") contents.addText("lib/gpu-required", "");
  if (targets.includes("rhel9") && !contents.files.has("runtime/lib/libstdc++.so.6")) await addLibstdcxx(buildContext);
  const binaries = binariesIn(contents);
  const problems = incompatibilities(binaries, targets, machine());
  if (problems.length > 0) {
    const advice = "Build on a system as old as the oldest target, give another --runtime, or drop the target.";
    throw new Fault("bundle_refused", [...problems.slice(0, MAX_PROBLEMS_SHOWN), advice].join("\n"));
  }
  return {
    version: productVersion(),
    node,
    machine: machine(),
    glibc: newestOf("GLIBC", [...binaries.values()]) ?? "0",
    gpu,
  };
}

export async function build(
  buildContext: BuildContext,
  given: BundleRecipe,
  options: Pick<PackOptions, "out" | "key" | "since"> & { serial?: number },
): Promise<BundleManifest> {
  const { contents, signal, say } = buildContext;
  requireEmpty(options.out);
  // Every sandbox needs the C toolchain, and so does the self-test.
  const toolchains = [...new Set<Toolchain>([...(given.application ? (["c"] as const) : []), ...given.toolchains])];
  const recipe = { ...given, toolchains };
  const application = recipe.application ? await addProgram(buildContext, recipe) : null;
  await addContent(buildContext, recipe);
  await addNeeds(buildContext, recipe);
  for (const [at, entry] of recipe.models.entries()) {
    const id = await addModel(buildContext, entry);
    if (at === 0 && application) contents.addText("models/default.json", JSON.stringify({ id }));
  }
  if (toolchains.length > 0 && !buildContext.offline)
    await ensureImages(
      await buildContext.findEngine(),
      buildContext.releases,
      toolchains,
      join(buildContext.home, "scratch"),
      buildContext,
    );
  for (const toolchain of toolchains) await addImage(buildContext, toolchainImage(toolchain));
  if (contents.files.size === 0)
    throw new Fault("usage", ["The bundle would hold nothing.", ...contents.warnings].join(" "));
  say("writing the volumes");
  const serial = await serialFor(buildContext, options);
  return pack(contents, {
    ...options,
    name: recipe.name,
    serial,
    application,
    volumeBytes: recipe.volume_size,
    signal,
  });
}
