import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { type Command, Option } from "commander";
import { untilAborted } from "../../base/abort.js";
import { Fault } from "../../base/errors.js";
import { count } from "../../base/text.js";
import { homeSocket } from "../../model/running-server.js";
import type { RequestCost } from "../../model/serving/inference-request.js";
import type { PlacementOptions } from "../../model/serving/placement.js";
import { InferenceService } from "../../model/serving/service.js";
import type { Backend } from "../../server/backend.js";
import { rememberReach } from "../../setup/doctor-airgap.js";
import { type AddressOptions, addressOf, collectorOf, withAddress } from "../addresses.js";
import { endpointOf, filesOf, hardwareForModel, type ModelOptions } from "../choose-model.js";
import { type Context, numberBetween, type RunCommand } from "../command.js";
import type { Line } from "../terminal.js";

export interface ServeOptions extends ModelOptions, AddressOptions, Omit<PlacementOptions, "pins"> {
  workers: number;
  sourceRoot?: string[];
  gpu?: string[];
  queue: number;
}

const RELAY_PARALLEL = 64;
const warning = (text: string): Line => [["yellow", "warning: "], text];

function pinsOf({ gpu }: ServeOptions, env: NodeJS.ProcessEnv): PlacementOptions["pins"] {
  const pins = gpu?.map((group) => group.split(",").map((id) => id.trim()));
  if (pins?.length === 1 && gpu?.[0]?.toLowerCase() === "off") return [];
  if (pins && env.COFFERDAM_GPU === "off") throw new Fault("usage", "--gpu pins a GPU, but COFFERDAM_GPU is off.");
  return pins;
}

/** `start` is the slow part, which runs once the port is open. */
async function openBackend(
  context: Context,
  options: ServeOptions,
  onSpent: (spent: RequestCost) => void,
): Promise<{ backend: Backend; start(): Promise<void> }> {
  const { app, terminal } = context;
  const { queue, parallel, replicas, threads } = options;
  const endpoint = endpointOf(context, options);
  if (endpoint) {
    const { RelayBackend } = await import("../../server/relay-backend.js");
    const backend = new RelayBackend(app.guard, { ...endpoint, parallel: parallel ?? RELAY_PARALLEL, queue, onSpent });
    // Only warn, since the endpoint may still be starting.
    const start = async (): Promise<void> => {
      const problem = await backend.problem();
      if (problem) terminal.progress(warning(problem));
    };
    return { backend, start };
  }
  const pins = pinsOf(options, app.env);
  const files = options.model === "none" ? undefined : await filesOf(context, options);
  const env = pins?.length === 0 ? { ...app.env, COFFERDAM_GPU: "off" } : app.env;
  const placement = { pins, parallel, replicas, threads, context: options.context };
  const service = new InferenceService({
    placement,
    queue,
    hardware: () => hardwareForModel(context, env),
    log: app.log,
    onSpent,
  });
  const { LocalBackend } = await import("../../server/local-backend.js");
  const backend = new LocalBackend(service, app.modelStore, !files);
  if (files) terminal.progress(`  loading ${files.name}`);
  return { backend, start: async () => files && backend.load(files) };
}

export async function serve(context: Context, options: ServeOptions): Promise<number> {
  const { app, terminal } = context;
  const address = addressOf(options);
  // Loaded here, so that other commands start without them.
  const [{ Metrics }, { GRACE_SECONDS, startServer }, { openAppliance }] = await Promise.all([
    import("../../server/metrics.js"),
    import("../../server/server.js"),
    import("../appliance.js"),
  ]);
  const metrics = new Metrics();
  const appliance = await openAppliance(app, { ...options, collector: collectorOf(options, address) });
  const { backend, start } = await openBackend(context, options, (spent) => metrics.spent(spent));
  const server = await startServer({ ...appliance.parts, backend, metrics }, address, homeSocket(app.home));
  try {
    await untilAborted(start(), app.signal);
    const { model, replicas } = await backend.status();
    app.log.info({ url: server.url, model }, "serving");
    if (server.ownsHome) rememberReach(app.store, app.guard.allowed);
    const secret = server.ownsHome ? appliance.startBackgroundWork() : undefined;
    const link = secret && `${server.url}/#/welcome/${secret}`;
    terminal.result({ url: server.url, model, replicas, link }, [
      model ? `Serving ${model} at ${server.url}/v1` : "Serving no model, so cases can only upgrade and backport.",
      ...replicas.map(
        ({ device, gpus, slots, context: size }) =>
          `  ${[device, ...gpus].join(", ")}: ${count(slots, "sequence")} of ${size} tokens`,
      ),
      `The web UI is at ${server.url}/`,
      ...(link ? ["Open this link to become the first administrator. It works once, for 24 hours:", `  ${link}`] : []),
    ]);
    if (!server.loopback && !address.tls)
      terminal.progress(
        warning("passwords, tokens and source code cross the network in the clear. Give --tls-cert and --tls-key."),
      );
    if (!server.ownsHome)
      terminal.progress(
        warning(
          "this server runs no cases, and other commands will not use it: the home has another, or can hold no socket.",
        ),
      );
    if (!app.store.tokens.list().some(({ revokedAt }) => !revokedAt))
      terminal.progress("API clients need a token: `cofferdam token create NAME --role analyst`.");
    if (!app.signal.aborted) await once(app.signal, "abort");
    terminal.progress(`Stopping. Requests have ${GRACE_SECONDS} s to finish; Ctrl-C ends them now.`);
  } catch (error) {
    // Fail the requests that wait for a model that did not load now, not at the end of the grace period.
    await backend.close();
    throw error;
  } finally {
    // npm passes a Ctrl-C on, so the first one arrives twice.
    const secondInterrupt = sleep(500, undefined, { ref: false }).then(() => once(process, "SIGINT"));
    // Stop the workers first, so that their cases wait for the next start rather than fail with no model.
    await appliance.stop();
    await server.close(secondInterrupt);
  }
  return 0;
}

export function withServeOptions(command: Command, model: string): Command {
  const localModelOption = (flags: string, description: string): Option =>
    new Option(flags, description).conflicts("endpoint");
  return withAddress(command, 8080)
    .option("--syslog <url>", "forward the audit log to tls://HOST[:PORT] or tcp://HOST[:PORT]")
    .option("--syslog-ca <pem>", "the authority of the collector's certificate")
    .option("--source-root <dirs...>", "folders from which analysts may register sources")
    .option("--workers <n>", "cases that run at once", numberBetween(0, 256), 1)
    .addOption(localModelOption("--model <gguf>", model))
    .addOption(
      localModelOption(
        "--gpu <uuids...>",
        "one replica on each; A,B for one over both; off for the CPU (default: every GPU)",
      ),
    )
    .addOption(
      localModelOption("--replicas <n>", "at most this many on GPUs; this many on the CPU").argParser(
        numberBetween(1, 64),
      ),
    )
    .addOption(
      localModelOption("--context <tokens>", "for each sequence (default: what fits)").argParser(
        numberBetween(256, 2 ** 22),
      ),
    )
    .option(
      "--parallel <n>",
      "sequences in each replica (default: what fits), or requests at --endpoint (64)",
      numberBetween(1, 256),
    )
    .addOption(
      localModelOption("--threads <n>", "for each replica (default: the cores, shared out)").argParser(
        numberBetween(1, 512),
      ),
    )
    .option("--queue <n>", "requests of each priority that may wait", numberBetween(0, 100_000), 256)
    .option("--endpoint <url>", "stand in front of vLLM, SGLang or the like, and load no model")
    .option("--endpoint-model <name>", "the model to ask it for (default: the first that it lists)");
}

export function addServe(program: Command, run: RunCommand): void {
  const command = program
    .command("serve")
    .description("serve the web UI, its API, and a model for cases and any OpenAI client");
  withServeOptions(command, "a GGUF file, a model's id, or none (default: the default model)").action(
    (options: ServeOptions) => run((context) => serve(context, options), undefined, { endsBySignal: true }),
  );
}
