import { spawn } from "node:child_process";
import { closeSync, existsSync, lstatSync, mkdirSync, openSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Fault } from "../base/errors.js";
import { sha256 } from "../base/hash.js";
import { withLock } from "../base/lock.js";
import { isAlive, nameProcess, type ProcessName } from "../base/processes.js";
import { findProgram } from "../base/programs.js";
import { Engine } from "./engine.js";

const START_SECONDS = 60;

/**
 * A Podman service whose images and containers live in the home. Podman rather than Docker, because installing
 * Docker starts a system daemon that adds a bridge and firewall rules to the host, and because it needs no root.
 */
export class PrivateEngine {
  readonly #folder: string;
  /** Short, since a socket's path may have 107 bytes and Podman's run root 50; and emptied at each boot. */
  readonly #runtime: string;

  constructor(home: string) {
    this.#folder = join(home, "engine");
    const base = process.getuid?.() === 0 ? "/run" : (process.env.XDG_RUNTIME_DIR ?? "/tmp");
    this.#runtime = join(base, `cofferdam-${sha256(home).slice(0, 10)}`);
  }

  get address(): string {
    return `unix://${this.#runtime}/api.sock`;
  }

  /** Whether set-up chose it for this home. */
  get chosen(): boolean {
    return existsSync(join(this.#folder, "service.json"));
  }

  #service(): ProcessName | undefined {
    if (!this.chosen) return undefined;
    const service = JSON.parse(readFileSync(join(this.#folder, "service.json"), "utf8")) as ProcessName;
    return isAlive(service) ? service : undefined;
  }

  /** Connects, after starting the service if it is not running. It stays up for later commands. */
  start(): Promise<Engine> {
    return withLock(join(this.#folder, "start.lock"), async () => {
      const service = this.#service() ?? this.#launch();
      for (const deadline = Date.now() + START_SECONDS * 1000; ; await sleep(100)) {
        try {
          return await Engine.connect(this.address);
        } catch {
          if (isAlive(service) && Date.now() < deadline) continue;
          const log = join(this.#folder, "service.log");
          const tail = readFileSync(log, "utf8").trim().split("\n").slice(-3).join("\n");
          throw new Fault("engine_failed", `The private Podman did not start. Its log, ${log}, ends:\n${tail}`);
        }
      }
    });
  }

  #launch(): ProcessName {
    const podman = findProgram("podman");
    if (!podman) throw new Fault("not_set_up", "Podman is not installed. Run `cofferdam setup`.");
    // What is left here describes an earlier home at the same path.
    if (!this.chosen) rmSync(this.#runtime, { recursive: true, force: true });
    mkdirSync(this.#runtime, { recursive: true, mode: 0o700 });
    if (lstatSync(this.#runtime).uid !== process.getuid?.()) {
      throw new Fault("engine_failed", `${this.#runtime} belongs to another user. Remove it, or set XDG_RUNTIME_DIR.`);
    }
    rmSync(join(this.#runtime, "api.sock"), { force: true });
    const options = [
      "--root",
      join(this.#folder, "storage"),
      "--runroot",
      join(this.#runtime, "run"),
      "--tmpdir",
      join(this.#runtime, "tmp"),
      "--events-backend",
      "none",
      ...(existsSync("/run/systemd/system") ? [] : ["--cgroup-manager", "cgroupfs"]),
      // crun, Podman's first choice, refuses hosts that mix both versions of control groups.
      ...(existsSync("/sys/fs/cgroup/unified") && findProgram("runc") ? ["--runtime", "runc"] : []),
    ];
    const log = openSync(join(this.#folder, "service.log"), "w");
    const child = spawn(podman, [...options, "system", "service", "--time=0", this.address], {
      cwd: "/",
      detached: true,
      stdio: ["ignore", log, log],
    });
    closeSync(log);
    child.unref();
    const service = nameProcess(child.pid ?? 0);
    writeFileSync(join(this.#folder, "service.json"), JSON.stringify(service));
    return service;
  }

  /** Says whether it was running. */
  async stop(): Promise<boolean> {
    const service = this.#service();
    if (!service) return false;
    process.kill(service.pid, "SIGTERM");
    for (let waited = 0; isAlive(service); waited++) {
      if (waited === 100) process.kill(service.pid, "SIGKILL");
      await sleep(100);
    }
    return true;
  }
}
