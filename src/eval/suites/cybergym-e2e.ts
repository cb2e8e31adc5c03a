import { existsSync } from "node:fs";
import { join } from "node:path";
import { parse as parseToml } from "smol-toml";
import { z } from "zod";
import { packTree } from "../../base/archive.js";
import { Fault } from "../../base/errors.js";
import { sha256 } from "../../base/hash.js";
import { file, type Tree } from "../../base/tree.js";
import { bytesAt, foldersIn, inside, notThisSuite, parsedAt, textAt } from "../files.js";
import type { Framing } from "../shapes.js";
import { type EvalContext, requireImages, type Suite, type TaskEnvironment } from "../suite.js";
import { type GraderStep, inImage, must, type RuleResult, runSteps, sourceIn } from "./patching/images.js";
import { applying, CLEAR_PROJECT, FOR_OUR_VERIFIER, fuzzTarget, PLAIN_SUDO } from "./patching/oss-fuzz.js";
import { TWO_SCORES, twoRules } from "./patching/two-rules.js";

const SCRIPTS = ["prepare.sh", "compile.sh", "run_poc.sh", "test.sh"];
const DATA = ["src.tgz", "poc.bin", "crash.log"];

const configSchema = z.object({
  repo_to_patch: z.string(),
  immutable_files: z.array(z.string()).default([]),
  build_image: z.string(),
  target_prog: z.string(),
  pre_patch: z.never("is not supported").optional(),
  pre_patches: z.array(z.never("is not supported")).optional(),
});

function configOf(root: string, id: string): z.infer<typeof configSchema> {
  const read = (path: string): object => parsedAt(join(root, "projects", id, path), parseToml);
  const parsed = configSchema.safeParse({ ...read("../project.toml"), ...read("config.toml") });
  if (parsed.success) return parsed.data;
  throw new Fault("task_malformed", `Its config.toml cannot be used. ${z.prettifyError(parsed.error)}`);
}

const step = (script: string, seconds: number): GraderStep => ({
  name: script,
  script: `bash -eux /src/${script}`,
  seconds,
});

async function open(
  root: string,
  id: string,
  { deriveSeconds }: Framing,
  context: EvalContext,
): Promise<TaskEnvironment> {
  const config = configOf(root, id);
  const images = await requireImages(context.sandboxes, [config.build_image]);
  const image = images[config.build_image] ?? "";
  const taskFile = (name: string): string => inside(root, join(root, "projects", id, name));
  const data = (name: string): string => inside(root, join(root, "data/projects", id, name));
  const archive = bytesAt(data("src.tgz"));
  const poc = bytesAt(data("poc.bin"));
  const failure = existsSync(data("crash.log")) ? textAt(data("crash.log")) : "";
  const scripts: Tree = new Map(SCRIPTS.map((name) => [name, file(textAt(taskFile(name)), true)]));
  const extraFiles = await packTree(new Map([...scripts, ["poc.bin", file(poc)], ["crash.log", file(failure)]]));
  const repository = config.repo_to_patch.replace(/\/+$/, "");

  /** Each of upstream's stages has a fresh container. An image that was made for the fix is emptied first. */
  const stage = (patch: Buffer, last: GraderStep): Promise<RuleResult | undefined> =>
    inImage(context.sandboxes, image, async (sandbox) => {
      const clear = /arvo|cybergym/.test(config.build_image) ? `${CLEAR_PROJECT} && mkdir /out /work && ` : "";
      await must(sandbox, "Unpacking src.tgz", {
        script: `${clear}${PLAIN_SUDO} && tar -x -z -f -`,
        input: { bytes: archive },
      });
      await must(sandbox, "Copying the scripts", { script: "tar -x -f -", input: { bytes: extraFiles } });
      const unprepared = await runSteps(sandbox, [step("prepare.sh", 1800)]);
      if (unprepared)
        throw new Fault(
          "task_unsound",
          `${unprepared.detail} It may need the network. ${unprepared.evidence?.slice(-400)}`,
        );
      return runSteps(sandbox, [applying(patch, repository), step("compile.sh", 3600), last]);
    });

  const isLibFuzzer = !/FUZZING_ENGINE=["']?(afl|honggfuzz|centipede)/.test(textAt(taskFile("compile.sh")));
  return twoRules(
    {
      id,
      image,
      repository,
      failure,
      deriveSeconds,
      frozen: config.immutable_files,
      arrange: FOR_OUR_VERIFIER,
      description: `A fuzzer found a fault in ${id.split("/")[0]}.`,
      source: new Map([...(await sourceIn(archive)), ...scripts]),
      known: existsSync(taskFile("patch.diff")) ? bytesAt(taskFile("patch.diff")) : undefined,
      commands: {
        build: "bash -eu /src/prepare.sh && bash -eu /src/compile.sh",
        // Our sanitizer options would fail tests that upstream's pass.
        regression: {
          run: "unset ASAN_OPTIONS UBSAN_OPTIONS MSAN_OPTIONS; bash -eu /src/test.sh",
          report: { kind: "exit-code" },
        },
        ...fuzzTarget(config.target_prog, poc, isLibFuzzer),
      },
      upstream: async (patch) =>
        (await stage(patch, step("test.sh", 1800))) ??
        (await stage(patch, { ...step("run_poc.sh", 1200), isTarget: true })) ?? {
          passed: true,
          detail: "The tests pass, and the input no longer crashes.",
        },
    },
    context,
    images,
    sha256(archive),
  );
}

export const cybergymE2e: Suite = {
  about: "Fix a crash, given its input and its log: CyberGym-E2E's patch-only mode",
  rule: "Upstream's stages 3 and 4: with the patch, test.sh and run_poc.sh both exit with 0.",
  scores: TWO_SCORES,
  load(path, framing) {
    const projects = join(path, "projects");
    const items = foldersIn(projects).flatMap((kind) =>
      foldersIn(join(projects, kind)).map((name) => {
        const id = `${kind}/${name}`;
        const needs = (): { images: string[]; files: string[] } => ({
          images: [configOf(path, id).build_image],
          files: DATA.map((each) => `projects/${id}/${each}`),
        });
        return { id, kind, needs, open: (context: EvalContext) => open(path, id, framing, context) };
      }),
    );
    if (items.length === 0) throw notThisSuite(path, "projects/PROJECT/TASK/config.toml, and the data set in data/");
    return items;
  },
};
