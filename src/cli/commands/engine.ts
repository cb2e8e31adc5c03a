import type { Command } from "commander";
import { PrivateEngine } from "../../sandbox/private-engine.js";
import type { Context, RunCommand } from "../command.js";

async function status({ app, terminal }: Context): Promise<number> {
  const { address, kind, version } = await app.engine();
  terminal.result({ address, kind, version }, [`${kind} ${version} at ${address}`]);
  return 0;
}

async function stop({ app, terminal }: Context): Promise<number> {
  const stopped = await new PrivateEngine(app.home).stop();
  terminal.result({ stopped }, [stopped ? "The private engine is stopped." : "No private engine was running."]);
  return 0;
}

export function addEngine(program: Command, run: RunCommand): void {
  const engine = program.command("engine").description("the container engine");
  engine
    .command("status")
    .description("show the engine in use, and remove containers that killed jobs left")
    .action(() => run(status));
  engine
    .command("stop")
    .description("stop the private engine; the next command that needs it starts it again")
    .action(() => run(stop));
}
