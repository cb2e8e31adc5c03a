import { Socket } from "node:net";
import type { Agent, Dispatcher } from "undici";
import { Fault } from "../base/errors.js";
import { shortPath } from "./sockets.js";

type Undici = typeof import("undici");

export type Incoming = Dispatcher.ResponseData;

export interface Outgoing {
  method?: "GET" | "POST" | "PUT";
  headers?: Record<string, string>;
  body?: string;
  signal?: AbortSignal;
  /** How long the other side may stay silent. undici's own 300 s is too short for a long generation. */
  idleSeconds: number;
  /** Downloads follow the machine's proxy settings. Prompts hold source code, so they never do. */
  viaProxy?: boolean;
  /** Sends it to this Unix socket, whatever host the address names. */
  socket?: string;
  /** With `viaProxy`: the authorities to trust, as PEM, in place of the machine's. */
  ca?: string;
}

function portOf(url: URL): number {
  return Number(url.port || (url.protocol === "https:" ? 443 : 80));
}

/** The one way out of the process. It allows nothing until an address has been configured. */
export class Guard {
  readonly #allowed: { host: string; port: number }[] = [];
  readonly #sockets = new Map<string, { agent: Agent; release(): void }>();
  #direct: Dispatcher | undefined;
  readonly #downloaders = new Map<string | undefined, Dispatcher>();

  /** Allows the host and port of `address`. A host that starts with `*.` stands for its subdomains. */
  allow(address: string): void {
    const url = new URL(address);
    const rule = { host: decodeURIComponent(url.hostname).replace(/^\[|\]$/g, ""), port: portOf(url) };
    if (!this.#allowed.some(({ host, port }) => host === rule.host && port === rule.port)) this.#allowed.push(rule);
  }

  get allowed(): string[] {
    return [...new Set(this.#allowed.map(({ host, port }) => `${host}:${port}`))];
  }

  /** What `work` allows is forbidden again once it has ended. */
  async briefly<T>(work: () => Promise<T>): Promise<T> {
    const before = this.#allowed.length;
    try {
      return await work();
    } finally {
      this.#allowed.length = before;
    }
  }

  #refusal(hostname: string, port: number): Fault | undefined {
    const host = hostname.toLowerCase().replace(/^\[|\]$/g, "");
    const allowed = this.#allowed.some(
      (rule) =>
        rule.port === port && (rule.host === host || (rule.host.startsWith("*.") && host.endsWith(rule.host.slice(1)))),
    );
    if (allowed) return undefined;
    return new Fault(
      "connection_refused_by_guard",
      `Refused to connect to ${host}:${port}, which is not a configured address. ` +
        "If it should be one, add its URL to COFFERDAM_ALLOW.",
    );
  }

  /** Sends one request. It follows no redirect, so each hop comes back through here. */
  async request(address: string, outgoing: Outgoing): Promise<Incoming> {
    const url = new URL(address);
    const { idleSeconds, viaProxy, socket, ca, ...options } = outgoing;
    const refusal = socket ? undefined : this.#refusal(url.hostname, portOf(url));
    if (refusal) throw refusal;
    // Most commands send nothing, and loading undici would take a fifth of their start-up time.
    const undici = await import("undici");
    this.#direct ??= new undici.Agent();
    let dispatcher = this.#direct;
    if (socket) dispatcher = this.#socketDispatcher(undici, socket);
    else if (viaProxy) dispatcher = this.#downloader(undici, ca);
    return undici.request(url, {
      ...options,
      dispatcher,
      headersTimeout: idleSeconds * 1000,
      bodyTimeout: idleSeconds * 1000,
    });
  }

  #socketDispatcher(undici: Undici, socket: string): Dispatcher {
    const known = this.#sockets.get(socket);
    if (known) return known.agent;
    const { path, release } = shortPath(socket);
    const agent = new undici.Agent({ connect: { socketPath: path } });
    this.#sockets.set(socket, { agent, release });
    return agent;
  }

  #downloader(undici: Undici, ca: string | undefined): Dispatcher {
    const proxies = ["http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"].flatMap((key) => process.env[key] || []);
    for (const proxy of proxies) this.allow(proxy);
    const known = this.#downloaders.get(ca);
    if (known) return known;
    const options = { connect: { ca }, requestTls: { ca } };
    const dispatcher = proxies.length > 0 ? new undici.EnvHttpProxyAgent(options) : new undici.Agent(options);
    this.#downloaders.set(ca, dispatcher);
    return dispatcher;
  }

  /**
   * Applies the same list to every TCP connection of this process, before any name is looked up, so that a
   * library cannot open one of its own. Unix sockets stay free.
   */
  sealProcess(): void {
    const connect = Socket.prototype.connect;
    const refusalFor = (args: unknown[]): Fault | undefined => {
      const [first, second] = Array.isArray(args[0]) ? (args[0] as unknown[]) : args;
      const target = (typeof first === "object" ? first : { port: first, host: second }) as Record<string, unknown>;
      if (target.path || (typeof first === "string" && Number.isNaN(Number(first)))) return undefined;
      return this.#refusal(typeof target.host === "string" ? target.host : "localhost", Number(target.port));
    };
    Socket.prototype.connect = function guarded(this: Socket, ...args: unknown[]): Socket {
      const refusal = refusalFor(args);
      if (!refusal) return Reflect.apply(connect, this, args) as Socket;
      // Writes wait on a socket that is connecting, so the caller sees this error and not "socket is closed".
      Object.assign(this, { connecting: true });
      process.nextTick(() => this.destroy(refusal));
      return this;
    };
  }

  async close(): Promise<void> {
    const sockets = [...this.#sockets.values()].map(({ agent, release }) => agent.destroy().finally(release));
    this.#sockets.clear();
    const downloaders = [...this.#downloaders.values()].map((each) => each.destroy());
    await Promise.all([this.#direct?.destroy(), ...downloaders, ...sockets]);
  }
}
