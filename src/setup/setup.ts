import { join } from "node:path";
import { Fault, isFault } from "../base/errors.js";
import { withLock } from "../base/lock.js";
import { findProgram } from "../base/programs.js";
import { detectHardware } from "../model/hardware.js";
import { fits, readCards } from "../model/storage/cards.js";
import type { ModelStore } from "../model/storage/model-store.js";
import { pull } from "../model/storage/pull.js";
import type { Guard } from "../net/guard.js";
import type { Engine } from "../sandbox/engine.js";
import { PrivateEngine } from "../sandbox/private-engine.js";
import type { Toolchain } from "../sandbox/toolchains.js";
import { shippedTasks } from "../task/catalogue.js";
import { fetchTask } from "../task/load.js";
import type { Releases } from "../task/releases.js";
import { ensureCudaLibraries } from "./cuda-libraries.js";
import { ensureImages } from "./images.js";
import { installPackages, isRoot, type Prompter } from "./packages.js";
import { ensureSqlite } from "./sqlite.js";

export interface SetupContext {
  home: string;
  guard: Guard;
  modelStore: ModelStore;
  releases: Releases;
  findEngine(): Promise<Engine>;
}

export interface SetupChoices {
  toolchains: Toolchain[];
  /** A card's id, or `none`. Absent: the best that fits. */
  model?: string;
}

export { shippedTasks };

export const UNLIMITED_ADVICE =
  "Use a host with cgroup v2 and systemd's delegation to users, or run the engine as root.";

export async function startPrivateEngine(home: string, prompter: Prompter): Promise<Engine> {
  if (!findProgram("podman")) {
    const apt = ["podman", "runc", ...(isRoot() ? [] : ["uidmap", "fuse-overlayfs", "dbus-user-session"])];
    await installPackages(prompter, "a container engine", { apt, dnf: ["podman"] });
  }
  prompter.say("starting a private Podman");
  return new PrivateEngine(home).start();
}

async function ensureEngine(context: SetupContext, prompter: Prompter): Promise<Engine> {
  const engine = await context.findEngine().catch(async (error: unknown) => {
    if (!isFault(error, "not_set_up")) throw error;
    return startPrivateEngine(context.home, prompter);
  });
  const missing = await engine.missingLimits();
  if (missing.length === 0) return engine;
  throw new Fault(
    "not_set_up",
    `The engine at ${engine.address} cannot limit ${missing.join(" or ")}. ${UNLIMITED_ADVICE}`,
  );
}

async function ensureModel(
  { modelStore, guard }: SetupContext,
  wanted: string | undefined,
  prompter: Prompter,
): Promise<void> {
  if (wanted === "none" || (!wanted && modelStore.defaultId())) return;
  const hardware = await detectHardware();
  const refusals: string[] = [];
  for (const card of readCards().filter((each) => (wanted ? each.id === wanted : fits(each, hardware)))) {
    try {
      await pull(modelStore, card, { ...prompter, guard });
      return await modelStore.makeDefault(card.id);
    } catch (error) {
      if (!isFault(error, "download_failed", "store_failed")) throw error;
      prompter.say(error.message);
      refusals.push(card.id);
    }
  }
  const cause =
    refusals.length > 0 ? `No model could be fetched (tried ${refusals.join(", ")}).` : "No model fits this machine.";
  throw new Fault(
    "not_set_up",
    `${cause} Run set-up with \`--model none\`, then give \`remediate\` a --model or an --endpoint.`,
  );
}

/** Makes whatever is missing, and so can be run again after an interruption. */
export async function setUp(
  context: SetupContext,
  choices: SetupChoices,
  prompter: Prompter,
): Promise<{ engine: Engine; model: string | null }> {
  const ids = [...readCards().map(({ id }) => id), "none"];
  if (choices.model && !ids.includes(choices.model))
    throw new Fault("usage", `--model must be one of ${ids.join(", ")}.`);
  const steps = async (): Promise<{ engine: Engine; model: string | null }> => {
    await ensureSqlite(prompter);
    const engine = await ensureEngine(context, prompter);
    // Every sandbox needs the C toolchain, which builds its driver.
    await ensureImages(
      engine,
      context.releases,
      [...new Set<Toolchain>(["c", ...choices.toolchains])],
      join(context.home, "scratch"),
      prompter,
    );
    if ((await detectHardware()).gpus.length > 0) await ensureCudaLibraries(context, prompter);
    await ensureModel(context, choices.model, prompter);
    for (const folder of shippedTasks()) {
      // Registries retire old files, and one sample less is no reason to stop.
      await fetchTask(folder, context.releases).catch((error: unknown) => {
        if (!isFault(error, "download_failed", "connection_refused_by_guard")) throw error;
        prompter.say(`the sample task ${folder} is not available. ${error.message}`);
      });
    }
    const id = context.modelStore.defaultId();
    return { engine, model: id ? (context.modelStore.paths(id)[0] ?? null) : null };
  };
  return withLock(join(context.home, "setup.lock"), steps, prompter.signal);
}
