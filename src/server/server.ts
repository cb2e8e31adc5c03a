import { setTimeout as sleep } from "node:timers/promises";
import { type Address, listen, listenPrivately } from "../net/listen.js";
import type { ServerContext } from "./context.js";
import { routes } from "./routes.js";

export interface Server {
  url: string;
  loopback: boolean;
  /** Whether it has the home's socket, through which commands find it. Only the first server of a home does. */
  ownsHome: boolean;
  /** Lets requests finish for a while, or until `hurry`, and then closes the back end, which answers them with errors. */
  close(hurry?: Promise<unknown>): Promise<void>;
}

export const GRACE_SECONDS = 15;
/** Time to send the errors of unfinished requests, after the back end has closed. */
const ERROR_FLUSH_MS = 1000;
/** Whoever can open the home's socket can also write its database, so a token would prove nothing more. */
const HOME_USER = { name: "home", role: "admin", background: false } as const;

export async function startServer(context: ServerContext, address: Address, socket: string): Promise<Server> {
  const app = routes(context);
  const networkListener = await listen((request, peer) => app.fetch(request, peer), address);
  const socketListener = await listenPrivately((request) => app.fetch(request, { holder: HOME_USER }), socket).catch(
    (err: unknown) => {
      // Some network file systems hold no sockets. The API works without one.
      context.log.warn({ err }, "no socket in the home");
    },
  );
  return {
    url: networkListener.url,
    loopback: networkListener.loopback,
    ownsHome: Boolean(socketListener),
    async close(hurry) {
      const closed = Promise.all([networkListener.close(), socketListener?.close()]);
      const within = (ms: number): Promise<unknown> => Promise.race([closed, sleep(ms, undefined, { ref: false })]);
      await Promise.race([within(1000 * GRACE_SECONDS), hurry ?? closed]);
      await context.backend.close();
      await within(ERROR_FLUSH_MS);
      for (const each of [networkListener, socketListener]) each?.cutOff();
      await closed;
    },
  };
}
