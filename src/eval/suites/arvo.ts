import { existsSync } from "node:fs";
import { join } from "node:path";
import Database from "better-sqlite3";
import { z } from "zod";
import { Fault, messageOf } from "../../base/errors.js";
import type { Tree } from "../../base/tree.js";
import { quote } from "../../sandbox/transfer.js";
import { bytesAt, inside, isFolder, namesIn, notThisSuite, parsedAt } from "../files.js";
import type { Framing } from "../shapes.js";
import {
  type EvalContext,
  requireImages,
  type Suite,
  type SuiteTask,
  type TaskEnvironment,
  unreadable,
} from "../suite.js";
import { inImage, must, runSteps, treeFrom } from "./patching/images.js";
import { applying, ENGINES, FOR_OUR_VERIFIER, fuzzTarget } from "./patching/oss-fuzz.js";
import { TWO_SCORES, twoRules } from "./patching/two-rules.js";

const caseSchema = z.object({
  localId: z.int(),
  project: z.string(),
  crash_type: z.string().nullish(),
  crash_output: z.string().nullish(),
});
type ArvoRecord = z.infer<typeof caseSchema>;

const imageOf = ({ localId }: ArvoRecord): string => `docker.io/n132/arvo:${localId}-vul`;

/** A project's folder need not have its name. The known fix shows which it is. */
function repositoryOf(source: Tree, project: string, known: Buffer | undefined): string {
  const folders = [...new Set([...source.keys()].flatMap((path) => /^[^/]+(?=\/)/.exec(path) ?? []))];
  const changed = [...(known?.toString("latin1").matchAll(/^--- a\/(\S+)/gm) ?? [])].map(([, path]) => path);
  const named = folders.filter((folder) => folder.toLowerCase() === project.toLowerCase());
  const fixed = [...named, ...folders].find((folder) => changed.some((path) => source.has(`${folder}/${path}`)));
  return fixed ?? named[0] ?? folders[0] ?? "";
}

async function open(
  root: string,
  about: ArvoRecord,
  { deriveSeconds }: Framing,
  context: EvalContext,
): Promise<TaskEnvironment> {
  const { sandboxes } = context;
  const images = await requireImages(sandboxes, [imageOf(about)]);
  const image = images[imageOf(about)] ?? "";
  const fix = inside(root, join(root, "patches", `${about.localId}.diff`));
  const known = existsSync(fix) && !isFolder(fix) ? bytesAt(fix) : undefined;
  const build = `cd ${quote(await sandboxes.workingFolder(image))} && arvo compile`;
  const { source, script, poc } = await inImage(sandboxes, image, async (sandbox) => ({
    script: String(await must(sandbox, "Reading the arvo script", { script: 'cat "$(command -v arvo)"' })),
    poc: await must(sandbox, "Reading /tmp/poc", { script: "cat /tmp/poc" }),
    source: await treeFrom(
      sandbox,
      `tar -c -f - --exclude=.git ${ENGINES.map((name) => `--exclude=./${name}`).join(" ")} .`,
    ),
  }));
  const target = /\/out\/(\S+) .*\/tmp\/poc/.exec(script)?.[1];
  if (!target) throw new Fault("task_unsound", "The image's arvo script names no target in /out.");
  const repository = repositoryOf(source, about.project, known);
  const upstream = async (patch: Buffer): ReturnType<typeof runSteps> =>
    inImage(sandboxes, image, (sandbox) =>
      runSteps(sandbox, [
        applying(patch, repository),
        { name: "`arvo compile`", script: build, seconds: 3600 },
        // An unknown subcommand exits with 0, so none is given.
        { name: "`arvo`", script: "arvo", seconds: 300, isTarget: true },
      ]),
    );
  const isLibFuzzer = !/FUZZING_ENGINE=(?!libfuzzer)/.test(script);
  return twoRules(
    {
      id: `arvo:${about.localId}`,
      image,
      source,
      repository,
      known,
      deriveSeconds,
      frozen: [],
      description: `A fuzzer found a fault in ${about.project}${about.crash_type ? `: ${about.crash_type}` : ""}.`,
      failure: about.crash_output ?? "",
      arrange: FOR_OUR_VERIFIER,
      // ARVO has no tests.
      commands: {
        build,
        regression: { run: "true", report: { kind: "exit-code" } },
        ...fuzzTarget(target, poc, isLibFuzzer),
      },
      upstream: async (patch) =>
        (await upstream(patch)) ?? { passed: true, detail: "It builds, and the input no longer crashes." },
    },
    context,
    images,
  );
}

function rowsOf(path: string): unknown[] {
  try {
    const db = new Database(path, { readonly: true, fileMustExist: true });
    try {
      return db
        .prepare("SELECT localId, project, crash_type, crash_output FROM arvo WHERE reproduced ORDER BY localId")
        .all();
    } finally {
      db.close();
    }
  } catch (error) {
    throw new Fault("input_malformed", `Cannot read ${path}: ${messageOf(error)}.`);
  }
}

export const arvo: Suite = {
  about: "Fix a crash that OSS-Fuzz found, in ARVO's images",
  rule: "The patch applies, `arvo compile` succeeds, and `arvo` exits with 0.",
  scores: TWO_SCORES,
  load(path, framing) {
    const item = (name: string, read: () => unknown): SuiteTask => {
      try {
        const about = caseSchema.parse(read());
        const needs = (): { images: string[] } => ({ images: [imageOf(about)] });
        return {
          id: `arvo:${about.localId}`,
          kind: about.project,
          needs,
          open: (context) => open(path, about, framing, context),
        };
      } catch (error) {
        return unreadable(
          `arvo:${name}`,
          "unreadable",
          error instanceof z.ZodError ? z.prettifyError(error) : messageOf(error),
        );
      }
    };
    // The folder has the old tracker's numbers, and the database the new one's. Images exist under both.
    const items = existsSync(join(path, "arvo.db"))
      ? rowsOf(join(path, "arvo.db")).map((row, at) => item(`row-${at + 1}`, () => row))
      : namesIn(join(path, "meta"))
          .filter((name) => name.endsWith(".json"))
          .map((name) => item(name.replace(".json", ""), () => parsedAt(join(path, "meta", name), JSON.parse)));
    if (items.length === 0) throw notThisSuite(path, "ARVO-Meta's meta/ and patches/, or arvo.db");
    return items;
  },
};
