import { Counter, Gauge, Histogram, Registry } from "prom-client";
import type { RequestCost } from "../model/serving/inference-request.js";
import type { Status } from "./backend.js";

const SECONDS = [0.01, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120, 300, 900];

/** What /metrics shows. No label holds text from a client. */
export class Metrics {
  readonly #registry = new Registry();
  readonly #requests = new Counter(this.#named("requests_total", "Requests, by how they ended", "route", "status"));
  readonly #duration = this.#histogram("request_seconds", "From a request's arrival to its end", "route");
  readonly #tokens = new Counter(
    this.#named(
      "tokens_total",
      "Prompt tokens cached and evaluated, tokens generated, and those of them that were drafted",
      "kind",
    ),
  );
  readonly #queued = this.#histogram("queue_seconds", "The wait for a slot", "priority");
  readonly #prompt = this.#histogram("prompt_seconds", "From getting a slot to the first token");
  readonly #reply = this.#histogram("reply_seconds", "From the first token to the last");
  readonly #model = new Gauge(this.#named("model_info", "The model and its state", "model", "state"));
  readonly #waiting = new Gauge(this.#named("queue_waiting", "Choices that wait for a slot", "priority"));
  readonly #slots = new Gauge(this.#named("slots", "Sequences that can run at once", "state"));
  readonly #up = new Gauge(this.#named("worker_up", "Whether a replica is ready", "replica", "gpus"));
  readonly #restarts = new Counter(this.#named("worker_restarts_total", "Since the model was loaded", "replica"));
  readonly #memory = new Gauge({
    ...this.#named("", "The serving process, without its workers"),
    name: "process_resident_memory_bytes",
  });

  constructor() {
    for (const kind of ["cached", "evaluated", "generated", "drafted"]) this.#tokens.inc({ kind }, 0);
  }

  #named(
    name: string,
    help: string,
    ...labelNames: string[]
  ): { name: string; help: string; labelNames: string[]; registers: Registry[] } {
    return { name: `cofferdam_${name}`, help, labelNames, registers: [this.#registry] };
  }

  #histogram(name: string, help: string, ...labelNames: string[]): Histogram {
    return new Histogram({ ...this.#named(name, help, ...labelNames), buckets: SECONDS });
  }

  answered(route: string, status: number, seconds: number): void {
    this.#requests.inc({ route, status });
    this.#duration.observe({ route }, seconds);
  }

  spent(cost: RequestCost): void {
    const { cached, evaluated, generated, drafted = 0, priority, queueSeconds, promptSeconds, replySeconds } = cost;
    for (const [kind, amount] of Object.entries({ cached, evaluated, generated, drafted }))
      this.#tokens.inc({ kind }, amount);
    this.#queued.observe({ priority }, queueSeconds);
    if (promptSeconds !== undefined && generated > 0) this.#prompt.observe(promptSeconds);
    if (replySeconds !== undefined && generated > 0) this.#reply.observe(replySeconds);
  }

  async response({ model, state, waiting, slots, replicas }: Status): Promise<Response> {
    for (const each of [this.#model, this.#up, this.#restarts]) each.reset();
    this.#model.set({ model, state }, 1);
    for (const [priority, amount] of Object.entries(waiting)) this.#waiting.set({ priority }, amount);
    this.#slots.set({ state: "busy" }, slots.busy);
    this.#slots.set({ state: "free" }, slots.total - slots.busy);
    for (const [replica, each] of replicas.entries()) {
      this.#up.set({ replica, gpus: each.gpus.join(",") }, Number(each.state === "ready"));
      this.#restarts.inc({ replica }, each.restarts);
    }
    this.#memory.set(process.memoryUsage.rss());
    return new Response(await this.#registry.metrics(), { headers: { "content-type": this.#registry.contentType } });
  }
}
