import { type Command, InvalidArgumentError } from "commander";
import { count } from "../../base/text.js";
import { type Context, numberBetween, type RunCommand, showing } from "../command.js";
import type { Line } from "../terminal.js";

type Anchor = { seq: number; hash: string };

function anchorOf(text: string): Anchor {
  const [, seq, hash] = /^([1-9]\d*):([0-9a-f]{64})$/.exec(text.trim().toLowerCase()) ?? [];
  if (!seq || !hash)
    throw new InvalidArgumentError(
      "It must be SEQ:HASH, as an earlier check, evidence or the syslog collector has it.",
    );
  return { seq: Number(seq), hash };
}

async function verify({ app, terminal }: Context, anchor: Anchor | undefined): Promise<number> {
  const chain = app.store.audit.verify(anchor);
  const verdict: Line = chain.valid
    ? [["green", "valid"], ` - ${count(chain.entries, "row")}, up to ${chain.head}`]
    : [["red", "not valid"]];
  terminal.result(chain, [...chain.problems, verdict]);
  return chain.valid ? 0 : 1;
}

export function addAudit(program: Command, run: RunCommand): void {
  const group = program.command("audit").description("the hash-chained log of who did what");
  group
    .command("verify")
    .description("check that no entry was changed or removed")
    .option(
      "--anchor <seq:hash>",
      "an entry as it was recorded elsewhere, which shows a log that was rewritten whole",
      anchorOf,
    )
    .action(({ anchor }: { anchor?: Anchor }) => run((context) => verify(context, anchor)));
  group
    .command("list")
    .description("show the latest entries")
    .argument("[text]", "a part of the actor, action or subject")
    .option("--limit <n>", "how many", numberBetween(1, 10_000_000), 50)
    .action((q: string | undefined, { limit }: { limit: number }) =>
      run(
        showing(
          ({ app }) => ({ entries: app.store.audit.latest({ q, limit }).reverse() }),
          ({ entries }) =>
            entries.map((each) => [each.seq, each.at, each.actor, each.action, each.subject, each.outcome].join("  ")),
        ),
      ),
    );
}
