import { join } from "node:path";
import { z } from "zod";
import { Fault } from "../base/errors.js";
import type { Guard } from "../net/guard.js";
import { answers } from "../net/sockets.js";
import { IDLE_SECONDS, openEndpoint, wholeText } from "./endpoint.js";
import type { Model } from "./model.js";

const ORIGIN = "http://localhost";
const statusSchema = z.object({ state: z.string(), model: z.string(), path: z.string().optional() });
const errorSchema = z.object({ error: z.object({ message: z.string(), code: z.string() }) });

export const homeSocket = (home: string): string => join(home, "server.sock");

/** The `cofferdam serve` of a home, as its other commands see it. */
export class RunningServer {
  private constructor(
    private readonly guard: Guard,
    private readonly socket: string,
  ) {}

  static async find(guard: Guard, home: string): Promise<RunningServer | undefined> {
    return (await answers(homeSocket(home))) ? new RunningServer(guard, homeSocket(home)) : undefined;
  }

  async #call(signal: AbortSignal, body?: object): Promise<z.infer<typeof statusSchema>> {
    const request = body
      ? { method: "PUT" as const, body: JSON.stringify(body), idleSeconds: IDLE_SECONDS }
      : { idleSeconds: 30 };
    const response = await this.guard.request(`${ORIGIN}/api/model`, { ...request, socket: this.socket, signal });
    const answer: unknown = JSON.parse(await wholeText(response.body));
    if (response.statusCode === 200) return statusSchema.parse(answer);
    const { message, code } = errorSchema.parse(answer).error;
    if (code === "model_malformed") throw new Fault(code, message);
    throw new Fault(response.statusCode < 500 ? "usage" : "model_failed", message);
  }

  /** Its model's name, and its file unless another server runs it. */
  serving(signal: AbortSignal): Promise<z.infer<typeof statusSchema>> {
    return this.#call(signal);
  }

  /** Returns when the server has changed to this model, and made it the default. */
  async use(id: string, signal: AbortSignal): Promise<void> {
    await this.#call(signal, { id });
  }

  open(background: boolean | undefined, signal: AbortSignal): Promise<Model> {
    return openEndpoint(this.guard, { url: `${ORIGIN}/v1`, socket: this.socket, background }, signal);
  }
}
