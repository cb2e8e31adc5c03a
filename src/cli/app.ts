import { mkdirSync, realpathSync } from "node:fs";
import { userInfo } from "node:os";
import { join } from "node:path";
import { type Logger, pino } from "pino";
import { Advisories } from "../advisories/advisories.js";
import { asFault, Fault, fileProblem, isFault } from "../base/errors.js";
import { homePath } from "../base/files.js";
import type { CaseStore } from "../cases/case-store.js";
import { ModelStore } from "../model/storage/model-store.js";
import { Guard } from "../net/guard.js";
import { findEngine } from "../sandbox/discovery.js";
import { type Engine, parseEngineAddress } from "../sandbox/engine.js";
import { ContainerPool, sweep } from "../sandbox/pool.js";
import type { Actor } from "../store/audit.js";
import { LEASE_MS } from "../store/jobs.js";
import { openStore, type Store } from "../store/store.js";
import { Releases } from "../task/releases.js";
import type { PreparationContext } from "../verifier/prepare.js";

export interface Job extends PreparationContext {
  id: string;
  record(event: object): void;
}

/** A stopped Docker leaves no socket, so this setting is the only way to tell it from one that was never installed. */
const HAD_ENGINE = "had an engine";

function openHome(env: NodeJS.ProcessEnv): string {
  const path = homePath(env);
  try {
    mkdirSync(path, { recursive: true, mode: 0o700 });
    return realpathSync(path);
  } catch (error) {
    throw new Fault("usage", `Cannot use ${path} as COFFERDAM_HOME: ${fileProblem(error)}.`);
  }
}

function openLog(home: string, level = "info"): Logger {
  if (!(level in pino.levels.values) && level !== "silent") {
    throw new Fault("usage", `COFFERDAM_LOG_LEVEL is ${level}. It must be debug, info, warn, error or silent.`);
  }
  const file = pino.destination({ dest: join(home, "cofferdam.log"), sync: true });
  // A full disk is reported by the store; it must not also crash the logger.
  file.on("error", () => undefined);
  return pino({ level, timestamp: pino.stdTimeFunctions.isoTime, base: { pid: process.pid } }, file);
}

/** In a container, a user id may have no name. */
function loginName(): string {
  try {
    return userInfo().username;
  } catch {
    return String(process.getuid?.());
  }
}

/** The composition root: the one place where the parts are wired together. Each is opened when first needed. */
export class App {
  readonly home: string;
  readonly log: Logger;
  readonly guard = new Guard();
  readonly modelStore: ModelStore;
  #store: Store | undefined;
  #advisories: Advisories | undefined;
  #caseStore: Promise<CaseStore> | undefined;
  #engine: Promise<Engine> | undefined;

  constructor(
    readonly env: NodeJS.ProcessEnv,
    readonly signal: AbortSignal,
  ) {
    this.home = openHome(env);
    this.log = openLog(this.home, env.COFFERDAM_LOG_LEVEL || undefined);
    this.modelStore = new ModelStore(join(this.home, "models"));
    for (const address of env.COFFERDAM_ALLOW?.split(/[\s,]+/).filter(Boolean) ?? []) {
      if (!/^https?:\/\//.test(address) || !URL.canParse(address)) {
        throw new Fault(
          "usage",
          `COFFERDAM_ALLOW holds ${address}, which is not a URL such as https://mirror.example.`,
        );
      }
      this.guard.allow(address);
    }
    const engine = env.DOCKER_HOST ? parseEngineAddress(env.DOCKER_HOST) : undefined;
    if (engine && "url" in engine) this.guard.allow(engine.url.href);
  }

  get store(): Store {
    this.#store ??= openStore(this.home);
    return this.#store;
  }

  /** Whoever runs the command. The prefix keeps such a name apart from every account's. */
  get actor(): Actor {
    return { name: `cli:${this.env.SUDO_USER || loginName()}`, via: "command line" };
  }

  get advisories(): Advisories {
    this.#advisories ??= new Advisories(this.home);
    return this.#advisories;
  }

  caseStore(): Promise<CaseStore> {
    this.#caseStore ??= import("../cases/case-store.js").then(({ openCaseStore }) =>
      openCaseStore(this.home, this.store, this.advisories),
    );
    return this.#caseStore;
  }

  /** Only set-up, `task check` and `task synth` ask for `online`. Judging and remediating never fetch. */
  releases(mode: "online" | "offline"): Releases {
    return new Releases(join(this.home, "releases"), mode === "online" ? this : undefined);
  }

  /** Reaches the engine, and first removes what killed jobs left in it. */
  engine(): Promise<Engine> {
    this.#engine ??= findEngine(this.home, this.env.DOCKER_HOST).then(
      async (engine) => {
        const { jobs, settings } = this.store;
        if (!settings.recall(HAD_ENGINE)) settings.remember(HAD_ENGINE, true);
        jobs.abandonExpired();
        const removed = await sweep(engine, this.home, (lease) => jobs.isHeld(lease));
        this.log.info({ engine: engine.address, kind: engine.kind, removed }, "engine reached");
        return engine;
      },
      (error: unknown) => {
        // Do not cache the failure, since set-up may still start an engine.
        this.#engine = undefined;
        const isStopped = isFault(error, "not_set_up") && this.store.settings.recall(HAD_ENGINE);
        throw isStopped ? new Fault("engine_failed", error.message) : error;
      },
    );
    return this.#engine;
  }

  /** Asks anew each time. */
  engineAnswers(): Promise<boolean> {
    return findEngine(this.home, this.env.DOCKER_HOST).then(
      () => true,
      () => false,
    );
  }

  /** Runs `work` under a lease, stores its result, and removes its containers however it ends. */
  async job<T>(kind: string, subject: string, work: (job: Job) => Promise<T>, signal = this.signal): Promise<T> {
    const { jobs, preparations, questions } = this.store;
    const lease = jobs.begin(kind, subject);
    const log = this.log.child({ job: lease.job, kind, subject });
    const sandboxes = new ContainerPool(() => this.engine(), { home: this.home, lease: lease.id, signal });
    const renew = (): void => {
      try {
        jobs.renew(lease);
      } catch (err) {
        log.warn({ err }, "lease not renewed");
      }
    };
    const heartbeat = setInterval(renew, LEASE_MS / 4);
    const record = (event: object): void => {
      jobs.record(lease, event);
      log.debug({ event }, "event");
    };
    log.info("job started");
    try {
      const result = await work({ id: lease.job, sandboxes, preparations, questions, record });
      jobs.end(lease, "finished", result);
      log.info("job finished");
      return result;
    } catch (error) {
      const cause = signal.aborted ? "interrupted" : asFault(error).message;
      log.error({ err: error }, "job failed");
      if (jobs.isHeld(lease.id)) jobs.end(lease, "failed", { error: cause });
      throw error;
    } finally {
      clearInterval(heartbeat);
      await sandboxes.close().catch((err: unknown) => log.warn({ err }, "containers are left for the next sweep"));
    }
  }

  async close(): Promise<void> {
    this.#store?.close();
    this.#advisories?.close();
    await this.guard.close();
  }
}
