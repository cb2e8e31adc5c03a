import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { Fault } from "../base/errors.js";
import { packaged, writeAtomically } from "../base/files.js";
import { sha256 } from "../base/hash.js";
import { file } from "../base/tree.js";
import { ContainerSandbox } from "./container.js";
import { ContainerGroup } from "./container-group.js";
import { type Engine, undigested } from "./engine.js";
import type { Group, GroupSpec } from "./group.js";
import { removeNetworksAndVolumes } from "./networks.js";
import type { Sandbox, Sandboxes, SandboxSpec } from "./sandbox.js";
import { toolchainImage } from "./toolchains.js";

const HOME_LABEL = "cofferdam.home";
const LEASE_LABEL = "cofferdam.lease";
const COMPILE_DRIVER =
  "clang -x c - -static -s -O2 -Wall -Wextra -Werror -o /tmp/driver && wc -c </tmp/driver && cat /tmp/driver";

export interface ContainerOwner {
  home: string;
  lease: string;
  signal: AbortSignal;
}

/** Removes this home's containers whose job no longer holds its lease, and says how many. */
export async function sweep(engine: Engine, home: string, isHeld: (lease: string) => boolean): Promise<number> {
  const label = `${HOME_LABEL}=${sha256(home)}`;
  const isLeft = (labels: Record<string, string>): boolean => !isHeld(labels[LEASE_LABEL] ?? "");
  const abandoned = (await engine.containersLabelled(label)).filter(({ labels }) => isLeft(labels));
  await Promise.all(abandoned.map(({ id }) => engine.removeContainer(id)));
  // An engine that cannot list networks has made none, and can still run sandboxes.
  await removeNetworksAndVolumes(engine, label, isLeft).catch(() => undefined);
  return abandoned.length;
}

/** The containers of one job. The engine is reached when the first one is needed. */
export class ContainerPool implements Sandboxes {
  readonly #live = new Set<Promise<{ destroy(): Promise<void> }>>();
  readonly #programs = new Map<string, Promise<Buffer>>();
  // `close` is called again when the job ends, and a failure is reported then.
  readonly #onAbort = (): void => void this.close().catch(() => undefined);

  constructor(
    private readonly engine: () => Promise<Engine>,
    private readonly owner: ContainerOwner,
  ) {
    owner.signal.addEventListener("abort", this.#onAbort);
  }

  async imageId(name: string): Promise<string | undefined> {
    const engine = await this.engine();
    return (await engine.imageId(name)) ?? (name.includes("@") ? engine.imageId(undigested(name)) : undefined);
  }

  async workingFolder(image: string): Promise<string> {
    const { Config } = await (await this.engine()).call("looking at an image", (api) => api.getImage(image).inspect());
    return Config.WorkingDir || "/";
  }

  #program(name: string): Promise<Buffer> {
    const program =
      this.#programs.get(name) ??
      this.#compile(name).catch((error: unknown) => {
        // Forget the failure, so that the next sandbox of a long job tries to compile again.
        this.#programs.delete(name);
        throw error;
      });
    this.#programs.set(name, program);
    return program;
  }

  async #start(spec: SandboxSpec): Promise<Sandbox & { container: ContainerSandbox }> {
    const programs = new Map([["driver", file(await this.#program("driver"), true)]]);
    if (spec.onConnection) programs.set("relay", file(await this.#program("relay"), true));
    if (spec.hasFeeder) programs.set("feeder", file(await this.#program("feeder"), true));
    const { container, destroy } = await this.#create(spec);
    try {
      await container.start();
      await container.installFiles(programs, spec);
    } catch (error) {
      await destroy();
      throw error;
    }
    return { container, run: (command) => container.run(command), feed: (job) => container.feed(job), destroy };
  }

  start(spec: SandboxSpec): Promise<Sandbox> {
    return this.#start(spec);
  }

  async buildImage(spec: SandboxSpec, name: string, install: (sandbox: Sandbox) => Promise<void>): Promise<void> {
    const sandbox = await this.#start({ ...spec, asRoot: true, becomesImage: true });
    try {
      await install(sandbox);
      await sandbox.container.commit(spec, name);
    } finally {
      await sandbox.destroy();
    }
  }

  async startGroup(spec: GroupSpec): Promise<Group> {
    const engine = await this.engine();
    this.owner.signal.throwIfAborted();
    const group = new ContainerGroup(engine, spec, this.#labels());
    const created = Promise.resolve(group);
    this.#live.add(created);
    const destroy = (): Promise<void> => group.destroy().then(() => void this.#live.delete(created));
    await group.start().catch((error: unknown) => destroy().then(() => Promise.reject(error)));
    return { run: (...args) => group.run(...args), destroy };
  }

  #labels(): Record<string, string> {
    return { [HOME_LABEL]: sha256(this.owner.home), [LEASE_LABEL]: this.owner.lease };
  }

  async #create(spec: SandboxSpec): Promise<{ container: ContainerSandbox; destroy: () => Promise<void> }> {
    const engine = await this.engine();
    this.owner.signal.throwIfAborted();
    const created = ContainerSandbox.create(engine, spec, this.#labels());
    this.#live.add(created);
    const container = await created;
    return { container, destroy: () => container.destroy().then(() => void this.#live.delete(created)) };
  }

  /** Our programs are linked statically, so one that is built in the C toolchain runs in any image. */
  async #compile(name: string): Promise<Buffer> {
    const code = await readFile(packaged(`appliance/driver/${name}.c`), "utf8");
    const shared = await readFile(packaged("appliance/driver/commands.h"), "utf8");
    // The compiler gets one stream, and no files.
    const source = Buffer.from(code.replace('#include "commands.h"', () => shared));
    const path = join(this.owner.home, "drivers", sha256(source));
    if (existsSync(path)) return readFile(path);
    const image = await this.imageId(toolchainImage("c"));
    if (!image) {
      throw new Fault(
        "not_set_up",
        "The c toolchain, which builds the sandbox's driver, is missing. Run `cofferdam setup`.",
      );
    }
    const { container, destroy } = await this.#create({ image, limits: { memoryMb: 1024, diskMb: 64, processes: 64 } });
    try {
      await container.start();
      const driver = await container.bootstrap(`building the ${name}`, COMPILE_DRIVER, source);
      await writeAtomically(path, driver);
      return driver;
    } finally {
      await destroy();
    }
  }

  async close(): Promise<void> {
    this.owner.signal.removeEventListener("abort", this.#onAbort);
    const created = await Promise.allSettled(this.#live);
    await Promise.all(created.map((result) => (result.status === "fulfilled" ? result.value.destroy() : undefined)));
  }
}
