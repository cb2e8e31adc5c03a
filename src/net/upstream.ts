import { setMaxListeners } from "node:events";
import { createWriteStream } from "node:fs";
import { pipeline } from "node:stream/promises";
import pLimit from "p-limit";
import { Fault } from "../base/errors.js";
import { follow, refuse, retrying } from "./download.js";
import type { Guard, Incoming } from "./guard.js";

const MAX_CONCURRENT_REQUESTS = 12;
/** Repository managers answer 403 for what their policy blocks. */
const ABSENT = [403, 404, 410];

export interface UpstreamAddress {
  /** Tried in order, for a repository that is spread over several. */
  urls: string[];
  authorization?: string;
  /** PEM, in place of the machine's authorities. */
  ca?: string;
  /** A public registry may send us on to any host. A site's mirror may not. */
  connected: boolean;
}

/** A registry that the host fetches from, through the guard: a site's mirror, or a public one on the connected side. */
export class Upstream {
  readonly #limit = pLimit(MAX_CONCURRENT_REQUESTS);

  constructor(
    private readonly guard: Guard,
    private readonly address: UpstreamAddress,
    private readonly signal: AbortSignal,
  ) {
    // Each download and each container adds a listener to the signal.
    setMaxListeners(0, signal);
    for (const url of address.urls) guard.allow(url);
  }

  async #fetchFrom<T>(url: string, accept: string, read: (found: Incoming & { url: string }) => Promise<T>) {
    const { urls, authorization, ca, connected } = this.address;
    const isOwn = urls.some((own) => new URL(own).origin === new URL(url).origin);
    const headers = { accept, ...(isOwn && authorization && { authorization }) };
    return retrying(url, this.signal, async () => {
      const response = await follow(this.guard, url, headers, this.signal, { ca, anyHost: connected });
      if (response.statusCode === 200) return read(response);
      if (response.statusCode === 401) {
        await response.body.dump();
        throw new Fault("download_failed", `${url} refused the login. Set it with \`cofferdam mirror set\`.`);
      }
      if (!ABSENT.includes(response.statusCode)) return refuse(response, url);
      await response.body.dump();
      return undefined;
    });
  }

  #fetch<T>(path: string, accept: string, read: (found: Incoming & { url: string }) => Promise<T>) {
    const urls = /^https?:/.test(path) ? [path] : this.address.urls.map((base) => `${base}/${path}`);
    return this.#limit(async () => {
      for (const url of urls) {
        const found = await this.#fetchFrom(url, accept, read);
        if (found !== undefined) return found;
      }
      return undefined;
    });
  }

  /** `path` is under the registry's address, or a whole URL. Undefined when the registry has no such thing. */
  read(path: string, accept = "*/*"): Promise<{ url: string; bytes: Buffer } | undefined> {
    return this.#fetch(path, accept, async ({ url, body }) => ({ url, bytes: Buffer.from(await body.arrayBuffer()) }));
  }

  async save(path: string, into: string): Promise<boolean> {
    const saved = await this.#fetch(path, "*/*", ({ body }) =>
      pipeline(body, createWriteStream(into)).then(() => true),
    );
    return saved ?? false;
  }
}
