import { type Command, Option } from "commander";
import { Fault } from "../../base/errors.js";
import { count } from "../../base/text.js";
import { ROLES, type Role } from "../../store/tokens.js";
import type { Context, RunCommand } from "../command.js";

async function create(
  { app, terminal }: Context,
  name: string,
  { role, background = false }: { role: Role; background?: boolean },
): Promise<number> {
  const created = app.store.tokens.create({ name, role, background }, app.actor);
  app.log.info({ token: name, id: created.id, role }, "token created");
  terminal.progress(`The ${role} token ${name} (${created.id}). It is shown only now.`);
  terminal.result(created, terminal.json ? [] : [created.token]);
  return 0;
}

async function list({ app, terminal }: Context): Promise<number> {
  const tokens = app.store.tokens.list();
  const lines = tokens.map(({ id, role, createdAt, name, background, revokedAt }) =>
    [id, role.padEnd(8), createdAt.slice(0, 10), name, background && "(background)", revokedAt && "(revoked)"]
      .filter(Boolean)
      .join("  "),
  );
  terminal.result({ tokens }, lines.length > 0 ? lines : ["There are no tokens."]);
  return 0;
}

async function revoke({ app, terminal }: Context, name: string): Promise<number> {
  const revoked = app.store.tokens.revoke(name, app.actor);
  if (revoked.length === 0) throw new Fault("usage", `No token in use has the name or id ${name}.`);
  app.log.info({ ids: revoked.map(({ id }) => id) }, "tokens revoked");
  terminal.result({ revoked }, [`Revoked ${count(revoked.length, "token")}.`]);
  return 0;
}

export function addToken(program: Command, run: RunCommand): void {
  const token = program.command("token").description("bearer tokens for the server");
  token
    .command("create")
    .description("make a token, and print it once")
    .argument("<name>", "who or what uses it")
    .addOption(
      new Option("--role <role>", "a viewer cannot use the model; an admin can change it")
        .choices(ROLES)
        .makeOptionMandatory(),
    )
    .option("--background", "its requests wait behind all others, as a benchmark's should")
    .action((name: string, options: { role: Role; background?: boolean }) =>
      run((context) => create(context, name, options)),
    );
  token
    .command("list")
    .description("show every token's id, role and name")
    .action(() => run(list));
  token
    .command("revoke")
    .description("end a token at once")
    .argument("<name>", "a token's id, or the name of one or more")
    .action((name: string) => run((context) => revoke(context, name)));
}
