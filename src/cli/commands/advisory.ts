import type { Command } from "commander";
import type { Advisory, AdvisoryLine, Affected, Feed, Range } from "../../advisories/advisory.js";
import { Fault } from "../../base/errors.js";
import { count, some } from "../../base/text.js";
import { type Context, numberBetween, type RunCommand, uploadOf } from "../command.js";
import { runIntake } from "../intake.js";
import { riskText } from "../present-case.js";
import type { Line } from "../terminal.js";

const PROGRESS_MS = 5000;
const DAY_MS = 86_400_000;
const SHOWN = 20;

async function importFiles({ app, terminal }: Context, paths: string[], replace?: boolean): Promise<number> {
  let lastProgressAt = Date.now();
  const onProgress = (imported: number): void => {
    if (Date.now() - lastProgressAt < PROGRESS_MS) return;
    lastProgressAt = Date.now();
    terminal.progress(`  ${count(imported, "record")} so far`);
  };
  const result = await runIntake(app, "addAdvisories", { files: paths.map(uploadOf), replace }, { onProgress });
  const { imported, current, skipped, unreadable } = result;
  const lines = skipped.map(
    ({ file, id, reason }): Line => [["yellow", "skipped "], `${file}${id ? ` (${id})` : ""}: ${reason}`],
  );
  lines.push(`Imported ${count(imported, "record")}${current > 0 ? `; ${current} already current` : ""}.`);
  if (unreadable.length > 0) lines.push([["red", "error: "], `No advisory could be read from ${some(unreadable)}.`]);
  terminal.result(result, lines);
  return unreadable.length > 0 ? 2 : 0;
}

const risksOf = (line: AdvisoryLine): string =>
  [line.withdrawn && "withdrawn", riskText(line)].filter(Boolean).join(", ");

function describeRange({ type, events }: Range): string {
  const words = events.map(({ introduced, fixed, last_affected, limit }) => {
    if (introduced) return `from ${introduced}`;
    if (last_affected) return `through ${last_affected}`;
    return fixed ? `fixed in ${fixed}` : `below ${limit}`;
  });
  return (type === "GIT" ? "commits " : "") + (words.join() === "from 0" ? "every version" : words.join(", "));
}

function describeAffected({ ecosystem, name, ranges, versions }: Affected): string {
  const parts = [...ranges.map(describeRange), some(versions)].filter(Boolean);
  return `${name}${ecosystem && ` (${ecosystem})`}: ${parts.join("; ")}`;
}

function describe(advisory: Advisory): Line[] {
  const { id, summary, aliases, published, cwe, feeds, affected, references, details } = advisory;
  const fields: [string, string[]][] = [
    ["aliases", [aliases.join(", ")]],
    ["risk", [risksOf(advisory)]],
    ["published", [published?.slice(0, 10) ?? ""]],
    ["weakness", [cwe.join(", ")]],
    ["feeds", [feeds.join(", ")]],
    ["affects", affected.map(describeAffected)],
    ["fix", references.filter(({ type }) => type === "FIX").map(({ url }) => url)],
  ];
  const lines = fields.flatMap(([label, values]) => {
    const rest = values.length > SHOWN ? `and ${values.length - SHOWN} more, which --json lists` : "";
    const shown = [...values.slice(0, SHOWN), rest].filter(Boolean);
    return shown.map((value, at): Line => [["dim", `  ${(at === 0 ? label : "").padEnd(11)}`], value]);
  });
  return [[["bold", id], `  ${summary}`], ...lines, ...(details ? ["", details] : [])];
}

async function show({ app, terminal }: Context, id: string): Promise<number> {
  const advisory = app.advisories.find(id);
  if (!advisory) {
    throw new Fault(
      "not_found",
      `No advisory has the id ${id}. Import a feed that holds it with \`cofferdam advisory import\`.`,
    );
  }
  terminal.result(advisory, describe(advisory));
  return 0;
}

async function search(
  { app, terminal }: Context,
  words: string[],
  page: { limit: number; offset: number },
): Promise<number> {
  const found = app.advisories.search(words.join(" "), page);
  const lines = found.advisories.map(
    (line): Line => [["bold", line.id.padEnd(19)], `  ${line.summary}  `, ["dim", risksOf(line)]],
  );
  if (found.more) lines.push(`There are more: add --offset ${page.offset + page.limit}.`);
  terminal.result(found, lines.length > 0 ? lines : ["No advisory matches."]);
  return lines.length > 0 ? 0 : 1;
}

function describeFeed({ feed, records, asOf, importedAt }: Feed): string {
  const days = asOf && Math.max(0, Math.floor((Date.now() - Date.parse(asOf)) / DAY_MS));
  const age = asOf ? `as of ${asOf.slice(0, 10)} (${count(Number(days), "day")} old)` : "undated";
  return `${feed.padEnd(4)}  ${count(records, "record").padStart(15)}  ${age}, imported ${importedAt.slice(0, 10)}`;
}

async function feeds({ app, terminal }: Context): Promise<number> {
  const feeds = app.advisories.feeds();
  terminal.result({ feeds }, feeds.length > 0 ? feeds.map(describeFeed) : ["No feed has been imported."]);
  return 0;
}

export function addAdvisory(program: Command, run: RunCommand): void {
  const advisory = program.command("advisory").description("the offline store of advisories");
  advisory
    .command("import")
    .description("read OSV, CVE JSON 5, NVD 2.0, KEV and EPSS files")
    .argument("<file...>", "files, archives or folders; the format is told by the content")
    .option("--replace", "take these records in place of the stored copies, even of later ones")
    .action((paths: string[], { replace }: { replace?: boolean }) =>
      run((context) => importFiles(context, paths, replace)),
    );
  advisory
    .command("show")
    .description("show all that the feeds say of one flaw")
    .argument("<id>", "a CVE's id or any alias")
    .action((id: string) =>
      run(
        (context) => show(context, id),
        ({ code }) => ({ fields: {}, status: code === "not_found" ? 1 : undefined }),
      ),
    );
  advisory
    .command("search")
    .description("find advisories by id, package or words, most urgent first")
    .argument("[text...]", "with none, all advisories")
    .option("--limit <n>", "how many to show", numberBetween(1, 1000), SHOWN)
    .option("--offset <n>", "how many to pass over", numberBetween(0, 1_000_000), 0)
    .action((words: string[], page: { limit: number; offset: number }) =>
      run((context) => search(context, words, page)),
    );
  advisory
    .command("feeds")
    .description("show the size and age of each feed")
    .action(() => run(feeds));
}
