import { join } from "node:path";
import { type Command, InvalidArgumentError, Option } from "commander";
import { Fault } from "../../base/errors.js";
import { gibibytes } from "../../base/text.js";
import { WEIGHT_TYPES } from "../../model/convert/llama-cpp.js";
import { RunningServer } from "../../model/running-server.js";
import { readCards } from "../../model/storage/cards.js";
import { importModel, type ModelImportOptions } from "../../model/storage/import.js";
import { inventory } from "../../model/storage/inventory.js";
import { pull } from "../../model/storage/pull.js";
import { hardwareOf, makeDefault } from "../choose-model.js";
import { type Context, prompterOf, type RunCommand } from "../command.js";
import type { Line } from "../terminal.js";
import { addPromote } from "./promote.js";

async function list(context: Context): Promise<number> {
  const models = inventory(context.app.modelStore, await hardwareOf(context));
  const width = Math.max(...models.map(({ id }) => id.length));
  const lines = models.map((model): Line => {
    const notes = [
      model.licence,
      model.origin,
      model.base && `adapter for ${model.base}`,
      model.fits === false && "too large for this machine",
    ];
    const facts = `${model.state.padEnd(9)} ${gibibytes(model.bytes).padStart(9)}  ${notes.filter(Boolean).join("; ")}`;
    return [
      [model.state === "available" ? "dim" : "bold", `${model.default ? "*" : " "} ${model.id.padEnd(width)}`],
      `  ${facts}`.trimEnd(),
    ];
  });
  context.terminal.result({ models, default: models.find((model) => model.default)?.id ?? null }, lines);
  return 0;
}

/** Reports a model that was pulled or imported. The first one of a home becomes its default. */
async function reportAdded({ app, terminal }: Context, id: string, verb: string): Promise<number> {
  const { modelStore } = app;
  if (!modelStore.defaultId()) await modelStore.makeDefault(id);
  const record = modelStore.record(id);
  const isDefault = modelStore.defaultId() === id;
  app.log.info({ model: id, sha256: record?.sha256 }, `model ${verb}`);
  const next = isDefault ? "It is the default." : `\`cofferdam model use ${id}\` makes it the default.`;
  const hashes = record?.files.map(({ name, sha256 }) => `  ${sha256}  ${join(modelStore.folder, name)}`) ?? [];
  terminal.result({ id, paths: modelStore.paths(id), sha256: record?.sha256 ?? null, default: isDefault }, [
    `${id} is ${verb}. ${next}`,
    ...hashes,
  ]);
  return 0;
}

async function pullCard(context: Context, id: string): Promise<number> {
  const card = readCards().find((each) => each.id === id);
  if (!card)
    throw new Fault(
      "model_unknown",
      `There is no card for ${id}. There are: ${readCards()
        .map((each) => each.id)
        .join(", ")}.`,
    );
  const fetched = await pull(context.app.modelStore, card, { ...prompterOf(context), guard: context.app.guard });
  return reportAdded(context, id, fetched ? "pulled" : "already here");
}

async function importFiles(
  context: Context,
  path: string,
  options: ModelImportOptions & { yes?: boolean },
): Promise<number> {
  const { modelStore, guard, home, env } = context.app;
  const converterContext = { folder: join(home, "converter"), python: env.COFFERDAM_PYTHON || undefined };
  return reportAdded(
    context,
    await importModel(modelStore, path, options, { ...prompterOf(context, options.yes), ...converterContext, guard }),
    "imported",
  );
}

async function verify({ app, terminal }: Context, named: string[]): Promise<number> {
  const { modelStore, signal } = app;
  const models = [];
  for (const name of named.length > 0 ? named : modelStore.ids()) {
    const id = modelStore.idOf(name);
    const problems = id ? await modelStore.problems(id, { thorough: true, signal }) : modelStore.looseProblems(name);
    models.push({
      id: id ?? name,
      valid: problems.length === 0,
      pinned: Boolean(id && (problems.length > 0 || modelStore.record(id))),
      problems,
    });
  }
  const lines = models.flatMap(({ id, valid, pinned, problems }): Line[] => [
    [
      valid ? ["green", "intact  "] : ["red", "damaged "],
      valid && !pinned ? `${id} (it has no recorded hash, so only its length was checked)` : id,
    ],
    ...problems.map((problem) => `        ${problem}`),
  ]);
  const problems = models.flatMap((model) => model.problems);
  terminal.result(
    { valid: problems.length === 0, problems, models },
    lines.length > 0 ? lines : ["There are no models."],
  );
  return problems.length === 0 ? 0 : 1;
}

async function use(context: Context, id: string): Promise<number> {
  const { app, terminal } = context;
  const serves = await makeDefault(context, id);
  // A server that changes its model records that itself.
  if (!serves) app.store.audit.record(app.actor, "model.use", id);
  terminal.result({ default: id, serving: serves }, [`${id} is the default${serves ? ", and is being served" : ""}.`]);
  return 0;
}

async function remove({ app, terminal }: Context, id: string): Promise<number> {
  app.modelStore.require(id);
  const served = await (await RunningServer.find(app.guard, app.home))?.serving(app.signal);
  if (served?.state === "loading")
    throw new Fault("usage", "The running server is loading a model. Try again when it has finished.");
  if (served?.path && served.model === id)
    throw new Fault("usage", `The running server uses ${id}. First choose another with \`cofferdam model use\`.`);
  await app.modelStore.locked(id, () => app.modelStore.remove(id), app.signal);
  terminal.result({ removed: id }, [
    `${id} is removed.${app.modelStore.defaultId() ? "" : " There is no default model now."}`,
  ]);
  return 0;
}

function hashes(text: string, earlier: string[] = []): string[] {
  const hex = text
    .trim()
    .toLowerCase()
    .replace(/^sha256:/, "");
  if (/^[0-9a-f]{64}$/.test(hex)) return [...earlier, hex];
  throw new InvalidArgumentError("It must be 64 hexadecimal digits.");
}

export function addModel(program: Command, run: RunCommand): void {
  const model = program.command("model").description("the models of this home");
  model
    .command("list")
    .description("show the models that are here, and those that can be pulled")
    .action(() => run(list));
  model
    .command("pull")
    .description("fetch a model that has a card")
    .argument("<id>")
    .action((id: string) => run((context) => pullCard(context, id)));
  model
    .command("import")
    .description("add a GGUF file, a LoRA adapter or a safetensors checkpoint")
    .argument("<path>", "a file, any part of a split one, or a trainer's output folder")
    .option("--id <id>", "its name here (default: from the path)")
    .option("--base <id>", "for an adapter: the model that it applies to")
    .option("--original <dir>", "the folder of the model that it was trained from, for its config.json or tokenizer")
    .addOption(new Option("--type <type>", "for safetensors (default: q8_0; f16 for an adapter)").choices(WEIGHT_TYPES))
    .option("--sha256 <hex>", "the publisher's hash, once for each GGUF file", hashes)
    .option("--licence <text>", "for its record")
    .option("--origin <text>", "who trained it, for its record")
    .option("--provenance <text>", "what it was trained on, for its record")
    .option("-y, --yes", "install the converter's Python packages without asking")
    .action((path: string, options: ModelImportOptions) => run((context) => importFiles(context, path, options)));
  model
    .command("verify")
    .description("check models against their recorded hashes")
    .argument("[ids...]", "ids or GGUF files (default: every model here)")
    .action((ids: string[]) => run((context) => verify(context, ids)));
  model
    .command("use")
    .description("make a model the default, and change the running server to it")
    .argument("<id>")
    .action((id: string) => run((context) => use(context, id)));
  addPromote(model, run);
  model
    .command("remove")
    .description("delete a model, and forget its hashes")
    .argument("<id>")
    .action((id: string) => run((context) => remove(context, id)));
}
