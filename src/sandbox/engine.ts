import { createReadStream } from "node:fs";
import { text } from "node:stream/consumers";
import type Docker from "dockerode";
import { z } from "zod";
import { Fault, messageOf } from "../base/errors.js";

const ANSWER_MS = 10_000;
const infoSchema = z.object({ MemoryLimit: z.boolean().optional(), PidsLimit: z.boolean().optional() });

export function statusOf(error: unknown): number | undefined {
  return error instanceof Error && "statusCode" in error ? Number(error.statusCode) : undefined;
}

/** Where an address in the form of DOCKER_HOST leads: a socket's path, or a URL for the guard to allow. */
export function parseEngineAddress(address: string): { socket: string } | { url: URL } {
  if (address.startsWith("unix://") || address.startsWith("/")) return { socket: address.replace("unix://", "") };
  const url = URL.parse(address.replace(/^(tcp:\/\/|(?!\w+:\/\/))/, "http://"));
  if (url && /^https?:$/.test(url.protocol)) return { url };
  throw new Fault("usage", `DOCKER_HOST is ${address}. It must start with unix:// or tcp://.`);
}

const withTag = (name: string): string => (/:[^/]*$/.test(name) ? name : `${name}:latest`);

/** A loaded image has lost its registry's digest, so it is named by a tag made of that. */
export const undigested = (name: string): string => name.replace(/(:[^/@]*)?@sha256:/, ":sha256-");

/** A Docker or Podman that has answered. */
export class Engine {
  private constructor(
    readonly api: Docker,
    readonly address: string,
    readonly kind: "docker" | "podman",
    readonly version: string,
  ) {}

  static async connect(address: string): Promise<Engine> {
    const place = parseEngineAddress(address);
    // Loading it is a quarter of a command's start, and many commands reach no engine.
    const { default: Docker } = await import("dockerode");
    // dockerode takes TLS settings from DOCKER_CERT_PATH itself.
    const options =
      "socket" in place
        ? { socketPath: place.socket, host: undefined, protocol: "http" as const }
        : { host: place.url.hostname, port: place.url.port };
    try {
      const { Version, Components } = await new Docker({ ...options, timeout: ANSWER_MS }).version();
      const kind = Components?.some(({ Name }) => /podman/i.test(Name)) ? "podman" : "docker";
      return new Engine(new Docker(options), address, kind, Version);
    } catch (error) {
      throw new Fault("engine_failed", `No container engine answers at ${address}: ${messageOf(error)}.`);
    }
  }

  /** Runs a call to the engine. Whatever goes wrong in it is our failure, never a patch's. */
  async call<T>(doing: string, request: (api: Docker) => Promise<T>): Promise<T> {
    try {
      return await request(this.api);
    } catch (error) {
      if (error instanceof Fault) throw error;
      const cause = messageOf(error).trim();
      throw new Fault("engine_failed", `The engine at ${this.address} failed while ${doing}: ${cause}`, {
        cause: error,
      });
    }
  }

  /** Limits that this engine would accept and then not enforce. */
  async missingLimits(): Promise<string[]> {
    const info = infoSchema.parse(await this.call("describing itself", (api) => api.info()));
    return [...(info.MemoryLimit === false ? ["memory"] : []), ...(info.PidsLimit === false ? ["processes"] : [])];
  }

  imageId(name: string): Promise<string | undefined> {
    return this.call(`looking up the image ${name}`, (api) =>
      api
        .getImage(name)
        .inspect()
        .then(
          ({ Id }) => Id,
          (error: unknown) => (statusOf(error) === 404 ? undefined : Promise.reject(error)),
        ),
    );
  }

  /** Makes an image of a root file system. The name is set afterwards, since Podman ignores one given on import. */
  importImage(tarball: string, name: string): Promise<void> {
    return this.call(`importing ${name}`, async (api) => {
      const log = await text(await api.importImage(createReadStream(tarball), {}));
      const id = [...log.matchAll(/"status":"(sha256:[0-9a-f]{64})/g)].at(-1)?.[1];
      if (!id) throw new Error(log.slice(-500));
      await this.nameImage(id, name);
    });
  }

  /** Only on a connected machine, by `eval fetch`. */
  pullImage(name: string): Promise<void> {
    return this.call(`pulling ${name}`, async (api) => {
      const log = await text(await api.pull(withTag(name)));
      if (!(await this.imageId(name))) throw new Error(log.slice(-500));
    });
  }

  /** Loads what `docker save` wrote. An image that was saved by its id has no name until it is given one. */
  loadImage(archive: NodeJS.ReadableStream, id: string, name: string): Promise<void> {
    return this.call(`loading ${name}`, async (api) => {
      const log = await text(await api.loadImage(archive));
      // Engines that keep images in containerd give the same image another id.
      const loaded = (await this.imageId(id)) ?? /sha256:[0-9a-f]{64}/.exec(log)?.[0];
      if (!loaded) throw new Error(log.slice(-500));
      await this.nameImage(loaded, name);
    });
  }

  async nameImage(id: string, given: string): Promise<void> {
    const name = withTag(undigested(given));
    const colon = name.lastIndexOf(":");
    await this.api.getImage(id).tag({ repo: name.slice(0, colon), tag: name.slice(colon + 1) });
  }

  /** Makes an image of a container's disk. */
  commit(container: string, name: string): Promise<void> {
    return this.call(`making the image ${name}`, async (api) => {
      const { Id } = (await api.getContainer(container).commit({ pause: false })) as { Id: string };
      await this.nameImage(Id, name);
    });
  }

  async containersLabelled(label: string): Promise<{ id: string; labels: Record<string, string> }[]> {
    const filters = { label: [label] };
    const found = await this.call("listing containers", (api) => api.listContainers({ all: true, filters }));
    return found.map(({ Id, Labels }) => ({ id: Id, labels: Labels }));
  }

  removeContainer(id: string): Promise<void> {
    return this.call("removing a container", async (api) => {
      const container = api.getContainer(id);
      // Podman's forced removal first waits for an orderly stop, which never comes.
      if (this.kind === "podman") await container.kill().catch(() => undefined);
      await container.remove({ force: true, v: true }).catch((error: unknown) => {
        // Gone already, or another command's sweep is removing it.
        if (statusOf(error) !== 404 && statusOf(error) !== 409) throw error;
      });
    });
  }
}
