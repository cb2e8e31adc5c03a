import type { Command } from "commander";
import { Fault, isFault } from "../../base/errors.js";
import { sha256 } from "../../base/hash.js";
import { describeRanking, type RankingReport, rank } from "../../episode/ranking/rank.js";
import { parsePatch, readPatchFile } from "../../patch/parse.js";
import { loadTask } from "../../task/load.js";
import { prepare } from "../../verifier/prepare.js";
import type { Verdict } from "../../verifier/verdict.js";
import { chooseModel } from "../choose-model.js";
import type { Context, RunCommand } from "../command.js";
import { rankingLines } from "../present.js";

const MOST_PATCHES = 256;

async function rankPatches(
  context: Context,
  folder: string,
  options: { patch: string[]; judge?: string | true },
): Promise<number> {
  const { app, terminal } = context;
  if (options.patch.length > MOST_PATCHES) throw new Fault("usage", `At most ${MOST_PATCHES} patches can be ranked.`);
  const malformed: RankingReport["refused"] = [];
  const patches = options.patch.flatMap((name) => {
    const bytes = readPatchFile(name);
    try {
      return { name, patch: parsePatch(bytes, name), votes: 1 };
    } catch (error) {
      // A model may well write something that is no diff. A file that is not there is the caller's mistake.
      if (!isFault(error, "patch_malformed")) throw error;
      malformed.push({ name, verdict: "rejected", reason: error.message, patchSha256: sha256(bytes) });
      return [];
    }
  });
  const task = await loadTask(folder, app.releases("offline"));
  const openJudge =
    options.judge && (await chooseModel(context, options.judge === true ? {} : { model: options.judge }));
  const onVerdict = (name: string, { verdict }: Verdict): void => terminal.progress(`  ${name}: ${verdict}`);
  const result = await app.job("rank", task.id, async (job) => {
    const prepared = await prepare(task, job, (step) => terminal.progress(`  preparing the task, once: ${step}`));
    const judge = openJudge ? await openJudge() : undefined;
    const ranking = await rank(patches, { prepared, judge, signal: app.signal, onVerdict }).finally(() =>
      judge?.close(),
    );
    const report = describeRanking(ranking);
    return { ...report, refused: [...report.refused, ...malformed], job: job.id };
  });
  terminal.result(result, rankingLines(result));
  if (result.ranked.length > 0) return 0;
  return result.refused.some(({ verdict }) => verdict === "inconclusive") ? 3 : 1;
}

export function addRank(program: Command, run: RunCommand): void {
  program
    .command("rank")
    .description("verify several patches, and put the verified ones in order")
    .argument("<dir>", "the task's folder")
    .requiredOption("--patch <files...>", "unified diffs against the task's source")
    .option("--judge [model]", "let a local model reorder the verified ones (default: the default model)")
    .action((folder: string, options: { patch: string[] }) => run((context) => rankPatches(context, folder, options)));
}
