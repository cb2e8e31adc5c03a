import { randomBytes } from "node:crypto";
import { Writable } from "node:stream";
import { finished } from "node:stream/promises";
import { setTimeout as sleep } from "node:timers/promises";
import type Docker from "dockerode";
import { untilAborted } from "../base/abort.js";
import { packTree } from "../base/archive.js";
import { Fault } from "../base/errors.js";
import { clip, printable } from "../base/text.js";
import { environmentOf, ULIMITS } from "./container.js";
import type { Engine } from "./engine.js";
import type { ExecResult, Group, GroupSpec, Service } from "./group.js";
import { createClosedNetwork, removeNetworksAndVolumes } from "./networks.js";

const GROUP_LABEL = "cofferdam.group";
const OUTPUT_BYTES = 2 ** 20;
const COMPLETE_SECONDS = 900;
const FIRST_ADDRESS = 10;

function collector(): Writable & { text(): string } {
  const chunks: Buffer[] = [];
  let length = 0;
  const stream = new Writable({
    write(chunk: Buffer, _, done): void {
      if (length < OUTPUT_BYTES) chunks.push(chunk);
      length += chunk.length;
      done();
    },
  });
  return Object.assign(stream, { text: () => Buffer.concat(chunks).toString() });
}

/** The containers, networks and volumes of one group. Names come from /etc/hosts, so no name server is needed. */
export class ContainerGroup implements Group {
  readonly #id = `cofferdam-${randomBytes(6).toString("hex")}`;
  readonly #containers = new Map<string, Docker.Container>();
  readonly #prefixes = new Map<string, string>();
  readonly #destroyed = new AbortController();
  readonly #labels: Record<string, string>;
  #creation: Promise<void> | undefined;
  #removal: Promise<void> | undefined;

  constructor(
    private readonly engine: Engine,
    private readonly spec: GroupSpec,
    labels: Record<string, string>,
  ) {
    this.#labels = { ...labels, [GROUP_LABEL]: this.#id };
  }

  #address(service: Service, network: string): string {
    return `${this.#prefixes.get(network)}.${FIRST_ADDRESS + this.spec.services.indexOf(service)}`;
  }

  #endpoint(service: Service, network: string): Docker.EndpointSettings {
    return { IPAMConfig: { IPv4Address: this.#address(service, network) } };
  }

  #options(service: Service): Docker.ContainerCreateOptions {
    const { memoryMb, processes } = this.spec.limits;
    const [first] = service.networks;
    const peers = this.spec.services.flatMap((peer) => {
      const shared = peer.networks.find((network) => service.networks.includes(network));
      return shared ? [`${peer.name}:${this.#address(peer, shared)}`] : [];
    });
    const connection: Docker.HostConfig = first
      ? {
          NetworkMode: `${this.#id}-${first}`,
          ExtraHosts: peers,
          // The container's own loopback, so that the engine passes no query on.
          Dns: ["127.0.0.1"],
          // The host does have a link-local IPv6 address on the bridge.
          Sysctls: { "net.ipv6.conf.all.disable_ipv6": "1", "net.ipv6.conf.default.disable_ipv6": "1" },
        }
      : { NetworkMode: "none" };
    return {
      Image: service.image,
      Labels: this.#labels,
      Entrypoint: service.entrypoint,
      Cmd: service.command,
      Env: environmentOf(service.environment),
      WorkingDir: service.workingFolder,
      User: service.user,
      Healthcheck: { Test: ["NONE"] },
      NetworkingConfig: first
        ? { EndpointsConfig: { [`${this.#id}-${first}`]: this.#endpoint(service, first) } }
        : undefined,
      HostConfig: {
        ...connection,
        CapDrop: ["NET_RAW", "MKNOD"],
        Memory: memoryMb * 2 ** 20,
        MemorySwap: memoryMb * 2 ** 20,
        PidsLimit: processes,
        Ulimits: ULIMITS,
        // Not `always`, which would bring a killed run's services back at the next boot.
        RestartPolicy: { Name: service.restarts ? "on-failure" : "no" },
        Tmpfs: Object.fromEntries(service.temporaryFolders.map((path) => [path, "rw,mode=1777"])),
        Binds: service.volumes.map(({ name, path, readOnly, startsEmpty }) => {
          return `${this.#id}-${name}:${path}:${readOnly ? "ro" : "rw"}${startsEmpty ? ",nocopy" : ""}`;
        }),
      },
    };
  }

  async #create(): Promise<void> {
    const { engine, spec } = this;
    for (const name of new Set(spec.services.flatMap(({ networks }) => networks)))
      this.#prefixes.set(name, await createClosedNetwork(engine, `${this.#id}-${name}`, this.#labels));
    await engine.call("creating a group of containers", async (api) => {
      for (const name of new Set(spec.services.flatMap(({ volumes }) => volumes.map((volume) => volume.name))))
        await api.createVolume({ Name: `${this.#id}-${name}`, Labels: this.#labels });
      for (const service of spec.services) {
        const container = await api.createContainer(this.#options(service));
        this.#containers.set(service.name, container);
        for (const network of service.networks.slice(1)) {
          const link = { Container: container.id, EndpointConfig: this.#endpoint(service, network) };
          await api.getNetwork(`${this.#id}-${network}`).connect(link);
        }
      }
    });
  }

  #call<T>(name: string, doing: string, request: (container: Docker.Container) => Promise<T>): Promise<T> {
    const container = this.#containers.get(name);
    if (!container) throw new Fault("task_malformed", `The project has no service ${name}.`);
    const { signal } = this.#destroyed;
    return this.engine.call(`${doing} ${name}`, () => {
      signal.throwIfAborted();
      return untilAborted(request(container), signal);
    });
  }

  async #failure(name: string, what: string): Promise<Fault> {
    const log = await this.#call(name, "reading the log of", (container) =>
      container.logs({ stdout: true, stderr: true, tail: 15 }),
    );
    const lines = printable(log.toString("latin1").replace(/[^\n]\0{3}.{4}/gs, ""));
    return new Fault("task_unsound", `The service ${name} ${what}. ${clip(lines.trim(), 1000)}`.trim());
  }

  async #waitUntil({ name, health }: Service, state: "healthy" | "completed"): Promise<void> {
    if (state === "healthy" && !health) return;
    const check = state === "healthy" ? health : undefined;
    const deadline = Date.now() + 1000 * (check?.withinSeconds ?? COMPLETE_SECONDS);
    for (;;) {
      const { State } = await this.#call(name, "looking at", (container) => container.inspect());
      const ended = !State.Running && !State.Restarting;
      if (ended && !check && State.ExitCode === 0) return;
      if (ended) throw await this.#failure(name, `exited with status ${State.ExitCode}`);
      if (check && (await this.run(name, check.command, check.timeoutSeconds)).exitCode === 0) return;
      if (Date.now() > deadline) throw await this.#failure(name, `was never ${state}`);
      await sleep(1000 * Math.min(1, check?.intervalSeconds ?? 0.1));
    }
  }

  /** Returns when every service has started, and each with a health check has passed it. */
  async start(): Promise<void> {
    this.#creation = this.#create();
    await this.#creation;
    const { services } = this.spec;
    const steps = new Map<string, Promise<void>>();
    const reach = (service: Service, state: Service["after"][string]): Promise<void> => {
      const key = `${state} ${service.name}`;
      if (!steps.has(key))
        steps.set(
          key,
          state === "started" ? begin(service) : reach(service, "started").then(() => this.#waitUntil(service, state)),
        );
      return steps.get(key) as Promise<void>;
    };
    const begin = async ({ name, after, files }: Service): Promise<void> => {
      await Promise.all(services.map((other) => after[other.name] && reach(other, after[other.name] ?? "started")));
      const archive = files.size > 0 && (await packTree(files));
      if (archive) await this.#call(name, "copying files to", (each) => each.putArchive(archive, { path: "/" }));
      await this.#call(name, "starting", (container) => container.start());
    };
    await Promise.all(services.map((service) => reach(service, "healthy")));
  }

  run(name: string, command: string[], seconds: number): Promise<ExecResult> {
    return this.#call(name, "running a command in", async (container) => {
      const stdout = collector();
      const stderr = collector();
      const reply = (exitCode: number | null): ExecResult => ({
        exitCode,
        stdout: stdout.text(),
        stderr: stderr.text(),
      });
      const { State } = await container.inspect();
      if (!State.Running || State.Restarting) return { exitCode: 125, stdout: "", stderr: `${name} is not running.` };
      const exec = await container.exec({ Cmd: command, AttachStdout: true, AttachStderr: true });
      const deadline = AbortSignal.timeout(seconds * 1000);
      const stream = await exec.start({});
      container.modem.demuxStream(stream, stdout, stderr);
      await finished(stream, { signal: deadline }).catch(() => stream.destroy());
      // The stream may end before the exit code is set.
      for (; !deadline.aborted; await sleep(20)) {
        const { Running, ExitCode } = await exec.inspect();
        if (!Running) return reply(ExitCode);
      }
      return reply(null);
    });
  }

  async #remove(): Promise<void> {
    await this.#creation?.catch(() => undefined);
    await Promise.all([...this.#containers.values()].map(({ id }) => this.engine.removeContainer(id)));
    await removeNetworksAndVolumes(this.engine, `${GROUP_LABEL}=${this.#id}`, () => true);
  }

  destroy(): Promise<void> {
    this.#destroyed.abort(new Error("the group was destroyed"));
    this.#removal ??= this.#remove();
    return this.#removal;
  }
}
