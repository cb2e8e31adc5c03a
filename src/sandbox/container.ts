import type Docker from "dockerode";
import { untilAborted } from "../base/abort.js";
import { packTree } from "../base/archive.js";
import { Fault } from "../base/errors.js";
import { type Tree, under } from "../base/tree.js";
import { Channel } from "./channel.js";
import type { Engine } from "./engine.js";
import { ChannelFeeder } from "./feeder.js";
import { relayConnections } from "./relay.js";
import {
  type Command,
  type Feeder,
  type FeedJob,
  LOOPBACK_PORT,
  OUTPUT_BYTES,
  type Outcome,
  type Sandbox,
  type SandboxSpec,
  STOPS,
  type StopCause,
} from "./sandbox.js";

const USERS = {
  // Podman can give /src only to the container's own user. Its other group keeps the builder from tracing it.
  idle: "1000:1003",
  builder: "1000:1000",
  runner: "1001:1001",
  feeder: "1004:1004",
  // Fills the read-only mounts, through their group, before any command runs.
  keeper: "1002:0",
};
const DRIVER_FOLDER = "/.cofferdam";
/** How long the driver may take, beyond a command's own limit, to clean up and report. */
const GRACE_SECONDS = 30;
const SIGKILL = 9;
const PROXY_VARIABLES = ["http_proxy", "https_proxy", "no_proxy"].flatMap((name) => [name, name.toUpperCase()]);
const ROOT = "0:0";
/** What package managers and build scripts need. Without KILL and SYS_PTRACE, root cannot touch the runner's driver. */
const ROOT_CAPABILITIES = ["CHOWN", "DAC_OVERRIDE", "FOWNER", "SETGID", "SETUID"];

export const ULIMITS = [
  { Name: "core", Soft: 0, Hard: 0 },
  { Name: "nofile", Soft: 4096, Hard: 4096 },
  // This one counts a user's processes in all sandboxes together. Podman's default is more than some hosts allow.
  { Name: "nproc", Soft: 16384, Hard: 16384 },
];

/** Both engines may copy the host's proxy settings in, and those can hold a password. */
export function environmentOf(variables: Record<string, string>): string[] {
  return [...PROXY_VARIABLES.map((name) => [name, ""]), ...Object.entries(variables)].map((pair) => pair.join("="));
}

function containerOptions(
  engine: Engine,
  spec: SandboxSpec,
  labels: Record<string, string>,
): Docker.ContainerCreateOptions {
  const { memoryMb, diskMb, processes } = spec.limits;
  const podman = engine.kind === "podman";
  const mount = (options: string): string =>
    `rw,exec,nosuid,nodev,size=${diskMb}m,${options}${podman ? ",notmpcopyup" : ""}`;
  const readOnlyMounts = [DRIVER_FOLDER, ...Object.keys(spec.readOnly ?? {})].map((path) => [path, mount("mode=0775")]);
  const scratch = { "/src": mount(podman ? "mode=0755,U" : "mode=0755,uid=1000,gid=1000"), "/tmp": mount("mode=1777") };
  return {
    Image: spec.image,
    Labels: labels,
    User: USERS.idle,
    WorkingDir: spec.asRoot ? "/" : undefined,
    Hostname: "sandbox",
    Entrypoint: ["sleep"],
    Cmd: ["2147483647"],
    Env: environmentOf({ LANG: "C.UTF-8", ...spec.environment }),
    Healthcheck: { Test: ["NONE"] },
    HostConfig: {
      NetworkMode: "none",
      ReadonlyRootfs: !spec.asRoot,
      CapDrop: ["ALL"],
      CapAdd: spec.asRoot ? ROOT_CAPABILITIES : undefined,
      SecurityOpt: ["no-new-privileges"],
      Memory: memoryMb * 2 ** 20,
      MemorySwap: memoryMb * 2 ** 20,
      PidsLimit: processes,
      Ulimits: ULIMITS,
      Tmpfs: { ...(spec.asRoot ? {} : scratch), ...Object.fromEntries(spec.becomesImage ? [] : readOnlyMounts) },
    },
  };
}

/** One container, with a driver process in it for each user that has run a command. */
export class ContainerSandbox implements Sandbox {
  readonly #drivers = new Map<string, Channel>();
  #lastCommand: Promise<unknown> = Promise.resolve();
  #removal: Promise<void> | undefined;
  #broken = false;
  readonly #destroyed = new AbortController();

  private constructor(
    private readonly engine: Engine,
    private readonly container: Docker.Container,
    private readonly asRoot: boolean,
  ) {}

  static async create(engine: Engine, spec: SandboxSpec, labels: Record<string, string>): Promise<ContainerSandbox> {
    const options = containerOptions(engine, spec, labels);
    return new ContainerSandbox(
      engine,
      await engine.call("creating a container", (api) => api.createContainer(options)),
      spec.asRoot ?? false,
    );
  }

  async start(): Promise<void> {
    await this.#call("starting a container", () => this.container.start());
  }

  /** Runs a script of our own, without the driver. The script prints the length of its answer, then the answer. */
  async bootstrap(doing: string, script: string, input: Buffer): Promise<Buffer> {
    // The engines differ on half-closed streams, so the input's length marks its end.
    const command = ["sh", "-c", `head -c ${input.length} | { ${script}; }`];
    const channel = await this.#call(doing, () =>
      Channel.open(this.container, this.asRoot ? ROOT : USERS.keeper, command),
    );
    channel.write(input);
    const length = await this.#call(doing, () => channel.readLine());
    const answer = length && /^\d+$/.test(length) ? await channel.read(Number(length)) : undefined;
    channel.close();
    if (answer) return answer;
    throw new Fault(
      "engine_failed",
      `The sandbox failed while ${doing}: ${channel.stderr.trim() || length || "no answer"}`,
    );
  }

  /** `programs` are the driver and, where the spec needs them, the relay and the feeder. */
  async installFiles(programs: Tree, spec: SandboxSpec): Promise<void> {
    const files = new Map(under(DRIVER_FOLDER.slice(1), programs));
    for (const [folder, tree] of Object.entries(spec.readOnly ?? {})) {
      for (const [path, entry] of under(folder.slice(1), tree)) files.set(path, entry);
    }
    const script = "mkdir -p /src && tar -x -f - -C / && cat >/dev/null && echo 0";
    await this.bootstrap("copying files in", script, await packTree(files));
    if (spec.onConnection) await this.#startRelay(spec.onConnection);
  }

  async #startRelay(accept: NonNullable<SandboxSpec["onConnection"]>): Promise<void> {
    const command = [`${DRIVER_FOLDER}/relay`, String(LOOPBACK_PORT)];
    const relay = await this.#call("starting the relay", () => Channel.open(this.container, USERS.keeper, command));
    this.#drivers.set("relay", relay);
    if (!(await this.#call("starting the relay", () => relayConnections(relay, accept))))
      throw new Fault("engine_failed", `The sandbox's relay did not start: ${relay.stderr.trim()}`);
  }

  /** Saves it as an image, without what `installFiles` put in. */
  async commit(spec: SandboxSpec, name: string): Promise<void> {
    const folders = [DRIVER_FOLDER, "/src", ...Object.keys(spec.readOnly ?? {})];
    await this.bootstrap(
      "tidying the image",
      `rm -rf ${folders.join(" ")} && cat >/dev/null && echo 0`,
      Buffer.from("\n"),
    );
    return this.engine.commit(this.container.id, name);
  }

  run(command: Command): Promise<Outcome> {
    const outcome = this.#lastCommand.then(() => this.#run(command));
    this.#lastCommand = outcome.catch(() => undefined);
    return outcome;
  }

  async feed({ script, inputName, slots, warmUp }: FeedJob): Promise<Feeder> {
    const command = [`${DRIVER_FOLDER}/feeder`, script, inputName, String(slots)];
    const channel = await this.#call("starting the feeder", () =>
      Channel.open(this.container, USERS.feeder, command, ["HOME=/tmp"]),
    );
    this.#drivers.set("feeder", channel);
    channel.write(`${warmUp?.length ?? -1}\n`, warmUp ?? "");
    return new ChannelFeeder(channel, () => this.bootstrap("checking that it still runs", "echo 0", Buffer.alloc(0)));
  }

  async #driverFor(role: NonNullable<Command["as"]>): Promise<Channel> {
    const command = [`${DRIVER_FOLDER}/driver`, ...(role === "runner" ? ["forget"] : [])];
    const isRoot = this.asRoot && role === "builder";
    const user = isRoot ? ROOT : USERS[role];
    const home = isRoot ? "/root" : `/tmp/.${role}`;
    const driver =
      this.#drivers.get(role) ??
      (await this.#call("starting the driver", () => Channel.open(this.container, user, command, [`HOME=${home}`])));
    this.#drivers.set(role, driver);
    return driver;
  }

  async #run({ script, seconds, as = "builder", input, outputBytes = OUTPUT_BYTES }: Command): Promise<Outcome> {
    if (this.#broken) return lostOutcome("tampering", 0);
    const driver = await this.#driverFor(as);
    const parts = [Buffer.from(script), Buffer.from(input?.path ?? ""), input?.bytes ?? Buffer.alloc(0)];
    const started = performance.now();
    const watchdog = setTimeout(() => driver.close(), (seconds + GRACE_SECONDS) * 1000);
    driver.write(
      `${Math.ceil(seconds * 1000)} ${outputBytes} ${parts.map((part) => part.length).join(" ")}\n`,
      ...parts,
    );
    const outcome = await readReport(driver).finally(() => clearTimeout(watchdog));
    if (outcome && (outcome.signal !== SIGKILL || outcome.stopped)) return outcome;

    // From inside, a container that is being killed looks like a command that killed itself or its driver.
    const { State } = await this.#call("running a command", () => this.container.inspect());
    if (State.Running || !State.OOMKilled)
      await this.bootstrap("checking that it still runs", "echo 0", Buffer.alloc(0));
    if (outcome) return outcome;
    this.#broken = true;
    return lostOutcome(State.OOMKilled ? "memory" : "tampering", (performance.now() - started) / 1000);
  }

  /** Podman may never answer a request about a container that is removed meanwhile. */
  #call<T>(doing: string, request: () => Promise<T>): Promise<T> {
    const { signal } = this.#destroyed;
    return this.engine.call(doing, () => {
      signal.throwIfAborted();
      return untilAborted(request(), signal);
    });
  }

  destroy(): Promise<void> {
    this.#destroyed.abort(new Error("the sandbox was destroyed"));
    for (const driver of this.#drivers.values()) driver.close();
    this.#removal ??= this.engine.removeContainer(this.container.id);
    return this.#removal;
  }
}

function lostOutcome(stopped: StopCause, seconds: number): Outcome {
  return { exitCode: null, signal: null, stopped, seconds, stdout: Buffer.alloc(0), stderr: Buffer.alloc(0) };
}

/** The format is described in appliance/driver/driver.c. */
async function readReport(driver: Channel): Promise<Outcome | undefined> {
  const header = await driver.readLine();
  if (header === undefined) return undefined;
  const fields = /^(-?\d+) (\d+) (\w+) (\d+) (\d+) (\d+)$/.exec(header);
  if (!fields) throw new Fault("engine_failed", `The sandbox's driver did not start: ${header}`);
  const [, exitCode, signal, stop, milliseconds, stdoutBytes, stderrBytes] = fields;
  const stdout = await driver.read(Number(stdoutBytes));
  const stderr = await driver.read(Number(stderrBytes));
  if (!stdout || !stderr) return undefined;
  return {
    exitCode: Number(exitCode) < 0 ? null : Number(exitCode),
    signal: Number(signal) || null,
    stopped: STOPS.find((known) => known === stop) ?? null,
    seconds: Number(milliseconds) / 1000,
    stdout,
    stderr,
  };
}
