import { type Command, Option } from "commander";
import { type User, Users, userChangeSchema } from "../../accounts/users.js";
import { ROLES, type Role } from "../../store/roles.js";
import { parsed, type RunCommand, showing } from "../command.js";
import type { Line } from "../terminal.js";

const userLine = ({ name, role, state, certificate }: User): Line => [
  ["bold", name.padEnd(20)],
  `  ${role.padEnd(8)}  ${state.padEnd(8)}  ${certificate ?? ""}`,
];

const invitedLines = ({ user, invitation }: { user: User; invitation: string }): Line[] => [
  userLine(user),
  `To set a password, open the server's address followed by /#/welcome/${invitation}`,
  "The link works once, for 24 hours.",
];

interface ChangeOptions {
  role?: Role;
  unlock?: boolean;
  disable?: boolean;
  enable?: boolean;
  certificate?: string;
}

export function addUser(program: Command, run: RunCommand): void {
  const group = program.command("user").description("local accounts for the web UI");
  const role = (): Option => new Option("--role <role>").choices(ROLES);
  group
    .command("add")
    .description("add an account, and print the link by which its owner sets a password")
    .argument("<name>")
    .addOption(role().makeOptionMandatory())
    .action((name: string, options: { role: Role }) =>
      run(showing(({ app }) => new Users(app.store).add(app.actor, name, options.role), invitedLines)),
    );
  group
    .command("list")
    .description("list them")
    .action(() =>
      run(
        showing(
          ({ app }) => ({ users: new Users(app.store).list() }),
          ({ users }) => (users.length > 0 ? users.map(userLine) : ["There are no accounts."]),
        ),
      ),
    );
  group
    .command("link")
    .description("print a new link, for a forgotten password")
    .argument("<name>")
    .action((name: string) =>
      run(
        showing(({ app }) => {
          const users = new Users(app.store);
          return { invitation: users.invite(app.actor, name), user: users.require(name) };
        }, invitedLines),
      ),
    );
  group
    .command("change")
    .description("change an account")
    .argument("<name>")
    .addOption(role())
    .option("--unlock", "after three wrong passwords")
    .addOption(new Option("--disable", "end its sessions and tokens").conflicts("enable"))
    .option("--enable")
    .option(
      "--certificate <subject>",
      "the client certificate that signs it in, such as 'O=Example, CN=ana'; '' for none",
    )
    .action((name: string, { unlock, disable, enable, ...rest }: ChangeOptions) => {
      const changes = { ...rest, locked: unlock && false, disabled: disable ?? (enable && false) };
      return run(
        showing(
          ({ app }) => new Users(app.store).change(app.actor, name, parsed(userChangeSchema, changes)),
          (user) => [userLine(user)],
        ),
      );
    });
}
