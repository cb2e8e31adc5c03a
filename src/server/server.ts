import { type Address, listen, listenPrivately } from "../net/listen.js";
import { type Parts, routes } from "./routes.js";

export interface Server {
  url: string;
  loopback: boolean;
  /** Whether it has the home's socket, through which commands find it. Only the first server of a home does. */
  ownsHome: boolean;
  /** Lets requests finish for a while, and then ends them. */
  close(): Promise<void>;
}

const GRACE_MS = 15_000;
/** Whoever can open the home's socket can also write its database, so a token would prove nothing more. */
const HOME_USER = { name: "home", role: "admin", background: false } as const;

export async function startServer(parts: Parts, address: Address, socket: string): Promise<Server> {
  const app = routes(parts);
  const outer = await listen((request) => app.fetch(request, {}), address);
  const inner = await listenPrivately((request) => app.fetch(request, { holder: HOME_USER }), socket).catch(
    (err: unknown) => {
      // Some network file systems hold no sockets. The API works without one.
      parts.log.warn({ err }, "no socket in the home");
    },
  );
  return {
    url: outer.url,
    loopback: outer.loopback,
    ownsHome: Boolean(inner),
    async close() {
      await Promise.all([outer.close(GRACE_MS), inner?.close(GRACE_MS)]);
    },
  };
}
