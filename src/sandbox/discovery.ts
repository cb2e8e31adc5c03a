import { existsSync } from "node:fs";
import { Fault } from "../base/errors.js";
import { Engine } from "./engine.js";
import { PrivateEngine } from "./private-engine.js";

function usualSockets(): string[] {
  const runtime = process.env.XDG_RUNTIME_DIR;
  const own = runtime ? [`${runtime}/docker.sock`, `${runtime}/podman/podman.sock`] : [];
  return [...own, "/var/run/docker.sock", "/run/podman/podman.sock"].filter((path) => existsSync(path));
}

/** The engine at `configured` and no other, if that is set; else the home's private one; else the user's own. */
export async function findEngine(home: string, configured: string | undefined): Promise<Engine> {
  if (configured) return Engine.connect(configured);
  const own = new PrivateEngine(home);
  if (own.chosen) return own.start();
  for (const socket of usualSockets()) {
    const engine = await Engine.connect(`unix://${socket}`).catch(() => undefined);
    if (engine) return engine;
  }
  throw new Fault("not_set_up", "No Docker or Podman answers. Run `cofferdam setup`, or set DOCKER_HOST to one.");
}
