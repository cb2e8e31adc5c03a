import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { Advisory, AdvisoryLine, Feed, Imported, Range, Submitted } from "#api";
import { advisoryPath, search, uploadEach } from "../api.js";
import { useLoad, usePageContext, useRole } from "../hooks.js";
import type { PageProps } from "../page.js";
import { Ask, Field, Search, type Values } from "../parts/form.js";
import { SubmitCases, SubmittedNotice } from "../parts/submit.js";
import { type Column, Pager, Table } from "../parts/table.js";
import { Badge, Card, Empty, Facts, Heading, Notice, Points, Problem, RiskText } from "../parts/text.js";
import { count, daysSince } from "../words.js";

const FEEDS: Record<Feed["feed"], string> = { osv: "OSV", cve: "CVE list", nvd: "NVD", kev: "CISA KEV", epss: "EPSS" };
const STALE_DAYS = 30;

const COLUMNS: Column<AdvisoryLine>[] = [
  ["Advisory", ({ id }) => <a href={`#${advisoryPath(id)}`}>{id}</a>, "nowrap"],
  ["Summary", ({ summary }) => summary, "grow"],
  ["Risk", (line) => <RiskText {...line} />],
  ["Published", ({ published }) => published?.slice(0, 10), "nowrap"],
];

function FeedTile({ name, feed }: { name: string; feed: Feed | undefined }): JSX.Element {
  const days = feed?.asOf ? daysSince(feed.asOf) : undefined;
  return (
    <li class="card">
      <strong>{name}</strong>
      <span class="quiet">{feed ? count(feed.records, "record") : "Not imported"}</span>
      {feed && (
        <Badge tone={days !== undefined && days <= STALE_DAYS ? "good" : "warn"}>
          {days === undefined ? "Undated" : `${count(days, "day")} old`}
        </Badge>
      )}
    </li>
  );
}

export function AdvisoriesPage({ query }: PageProps): JSX.Element {
  const { api } = usePageContext();
  const feeds = useLoad<{ feeds: Feed[] }>("/feeds");
  const { value, problem, reload } = useLoad<{ advisories: AdvisoryLine[]; more: boolean }>(
    `/advisories${search(query)}`,
  );
  const [imported, setImported] = useState<Imported[]>([]);
  const add = (values: Values): Promise<void> =>
    uploadEach(
      values.files("files"),
      (file) => api.upload<Imported>("/advisories", file),
      (results) => {
        setImported(results);
        reload();
        feeds.reload();
      },
    );
  const skipped = imported.flatMap((each) =>
    each.skipped.map(({ file, id, reason }) => `${file}${id ? ` (${id})` : ""}: ${reason}`),
  );
  const sum = (key: "imported" | "current"): number => imported.reduce((total, each) => total + each[key], 0);
  const isNew = feeds.value?.feeds.length === 0;
  return (
    <>
      <Heading title="Advisories" about="What the imported feeds say. A feed's age is that of its newest record.">
        {useRole("analyst") && (
          <Ask button="Import advisories" look="primary" submit="Import" onSubmit={add}>
            <Field
              label="Feeds"
              name="files"
              type="file"
              multiple
              required
              help="OSV, CVE JSON 5, NVD 2.0, CISA KEV or EPSS, as files or archives. A whole feed takes some minutes."
            />
          </Ask>
        )}
      </Heading>
      <Problem text={problem || feeds.problem} />
      {imported.length > 0 && (
        <Notice tone={skipped.length > 0 ? "warn" : "good"}>
          <p>
            Imported {count(sum("imported"), "record")}; {sum("current")} were current already.
          </p>
          <Points texts={skipped} />
        </Notice>
      )}
      {feeds.value && (
        <ul class="tiles">
          {Object.entries(FEEDS).map(([key, name]) => (
            <FeedTile key={key} name={name} feed={feeds.value?.feeds.find(({ feed }) => feed === key)} />
          ))}
        </ul>
      )}
      {isNew && (
        <Empty title="No advisories yet">
          Download the feeds on a connected machine, carry them in, and import them here.
        </Empty>
      )}
      {feeds.value && !isNew && (
        <search class="row">
          <Search label="Search by id, package or words" value={query.q} />
        </search>
      )}
      {value &&
        feeds.value &&
        !isNew &&
        (value.advisories.length > 0 ? (
          <Table name="Advisories" rows={value.advisories} columns={COLUMNS} />
        ) : (
          <Empty title="No advisory matches">Try fewer words.</Empty>
        ))}
      {value && <Pager offset={query.offset} shown={value.advisories.length} more={value.more} />}
    </>
  );
}

function rangeText({ type, events }: Range): string {
  const words = events.map(({ introduced, fixed, last_affected, limit }) => {
    if (introduced) return `from ${introduced}`;
    if (fixed) return `fixed in ${fixed}`;
    if (last_affected) return `through ${last_affected}`;
    return `below ${limit}`;
  });
  return (type === "GIT" ? "commits " : "") + words.join(", ");
}

const AFFECTED: Column<Advisory["affected"][number]>[] = [
  ["Package", ({ name }) => name, "name"],
  ["Ecosystem", ({ ecosystem }) => ecosystem],
  ["Versions", ({ ranges, versions }) => ranges.map(rangeText).join("; ") || versions.slice(0, 20).join(", "), "name"],
];

export function AdvisoryPage({ id }: PageProps): JSX.Element {
  const { value, problem } = useLoad<Advisory>(advisoryPath(id));
  const [submitted, setSubmitted] = useState<Submitted>();
  if (!value)
    return (
      <>
        <Heading title={id} />
        <Problem text={problem} />
      </>
    );
  const { summary, details, aliases, cwe, published, feeds, affected, references } = value;
  return (
    <>
      <Heading title={value.id} about={summary}>
        <SubmitCases button="Open a case" advisories={[value.id]} onSubmitted={setSubmitted} />
      </Heading>
      <SubmittedNotice submitted={submitted} />
      <Card title="The flaw">
        <RiskText {...value} />
        {details && <p class="prose">{details}</p>}
        <Facts
          rows={{
            Aliases: aliases.join(", "),
            Weakness: cwe.join(", "),
            Published: published?.slice(0, 10),
            Feeds: feeds.map((feed) => FEEDS[feed as Feed["feed"]] ?? feed).join(", "),
          }}
        />
      </Card>
      {affected.length > 0 && <Table name="Affected packages" rows={affected} columns={AFFECTED} />}
      {/* Text, not links: a click must not send a packet out. */}
      {references.length > 0 && (
        <Card title="References">
          <Points
            texts={references
              .toSorted((a, b) => Number(b.type === "FIX") - Number(a.type === "FIX"))
              .map(({ type, url }) => (type === "FIX" ? `The fix: ${url}` : url))}
          />
        </Card>
      )}
    </>
  );
}
