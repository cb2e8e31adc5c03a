#!/usr/bin/env node
import { constants } from "node:os";
import { Command, CommanderError } from "commander";
import { asFault } from "../base/errors.js";
import { productVersion } from "../base/files.js";
import type { App } from "./app.js";
import type { RunCommand } from "./command.js";
import { addCommands } from "./registry.js";
import { Terminal } from "./terminal.js";

/** After Ctrl-C, the time that a job has to remove its containers. Any that are left go in the next sweep. */
const CLEAN_UP_MS = 20_000;
const LINGER_MS = 5000;

const terminal = new Terminal(process.argv.includes("--json"));
const interruption = new AbortController();
let status = 0;

for (const name of ["SIGINT", "SIGTERM", "SIGHUP"] as const) {
  process.on(name, () => {
    if (interruption.signal.aborted) return;
    status = 128 + constants.signals[name];
    interruption.abort(new Error(`Interrupted by ${name}.`));
    setTimeout(() => process.exit(status), CLEAN_UP_MS).unref();
  });
}
// A reader that goes away, as `head` does, must not end a job before its clean-up.
for (const stream of [process.stdout, process.stderr]) stream.on("error", () => undefined);
// Node's own status for a crash is 1, which scripts would read as "rejected".
process.on("uncaughtException", (error) => {
  process.stderr.write(`cofferdam: ${error.stack ?? error}\n`);
  process.exit(3);
});

const run: RunCommand = async (command, onFault, manner) => {
  const [appModule, { Guard }] = await Promise.all([import("./app.js"), import("../net/guard.js")]);
  let app: App | undefined;
  const { signal } = interruption;
  const context = {
    terminal,
    signal,
    get app(): App {
      app ??= new appModule.App(process.env, signal);
      return app;
    },
  };
  try {
    (manner?.homeless ? new Guard() : context.app.guard).sealProcess();
    const result = await command(context);
    if (status === 0 || manner?.endsBySignal) status = result;
  } catch (error) {
    const fault = asFault(interruption.signal.reason ?? error);
    const { fields, status: statusOverride } = onFault?.(fault) ?? {};
    const code = interruption.signal.aborted ? "interrupted" : fault.code;
    app?.log.error({ err: error, code }, "command failed");
    terminal.progress([["red", "error: "], fault.message]);
    terminal.result({ ...fields, error: { code, message: fault.message } }, []);
    status ||= statusOverride ?? fault.exitStatus;
  } finally {
    await app?.close();
  }
};

const program = new Command("cofferdam")
  .description("Fixes known vulnerabilities with a local model, and proves the fix.")
  .version(productVersion())
  .option("--json", "print one JSON value on stdout, and all else on stderr")
  .configureHelp({ showGlobalOptions: true })
  .addHelpText("after", "\nExit status: 0 yes; 1 no; 2 bad input or usage; 3 could not decide.")
  .exitOverride();
await addCommands(program, run, process.argv.slice(2));

try {
  await program.parseAsync();
} catch (error) {
  if (!(error instanceof CommanderError)) throw error;
  status = error.exitCode === 0 ? 0 : 2;
  if (status !== 0) terminal.result({ error: { code: "usage", message: error.message.replace(/^error: /, "") } }, []);
}
process.exitCode = status;
// A request that was cut short may never be answered, and an engine may hold a connection to a removed container.
// Either would keep the process alive.
if (interruption.signal.aborted) process.exit();
process.stdout.write("", () => setTimeout(() => process.exit(), LINGER_MS).unref());
