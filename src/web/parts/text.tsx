import { type ComponentChildren, Fragment, type JSX } from "preact";
import { useEffect } from "preact/hooks";
import type { CaseLine, Risk } from "#api";
import { ago, label, STATES, stamp, type Tone, toneOf } from "../words.js";

export type Children = { children?: ComponentChildren };

export const Brand = (): JSX.Element => (
  <p class="brand">
    <img src="/assets/icon.svg" alt="" width="26" height="26" />
    Cofferdam
  </p>
);

export function Heading({
  title,
  about,
  children,
}: { title: string; about?: ComponentChildren } & Children): JSX.Element {
  useEffect(() => {
    document.title = `${title} · Cofferdam`;
  }, [title]);
  return (
    <div class="heading">
      <div>
        <h1>{title}</h1>
        {about && <p class="quiet">{about}</p>}
      </div>
      <div class="row">{children}</div>
    </div>
  );
}

export const Card = ({ title, children }: { title: string } & Children): JSX.Element => (
  <section class="card stack">
    <h2>{title}</h2>
    {children}
  </section>
);

export const Empty = ({ title, children }: { title: string } & Children): JSX.Element => (
  <div class="card empty">
    <h2>{title}</h2>
    <p>{children}</p>
  </div>
);

export const Problem = ({ text }: { text: string }): JSX.Element | null =>
  text ? (
    <p class="notice bad prose" role="alert">
      {text}
    </p>
  ) : null;

export const Notice = ({ tone = "good", children }: { tone?: Tone } & Children): JSX.Element => (
  <div class={`notice stack ${tone}`} role="status">
    {children}
  </div>
);

export const Badge = ({ tone, children }: { tone: Tone } & Children): JSX.Element => (
  <span class={`badge ${tone}`}>{children}</span>
);

export const Status = ({ of }: { of: string }): JSX.Element => <Badge tone={toneOf(of)}>{label(of)}</Badge>;

export const StateBadge = ({ state }: Pick<CaseLine, "state">): JSX.Element => (
  <Badge tone={STATES[state][1]}>{STATES[state][0]}</Badge>
);

/** A grade is never shown without its verdict, nor `verified` without its grade. */
export function VerdictBadge({ verdict, grade }: Pick<CaseLine, "verdict" | "grade">): JSX.Element | null {
  return (
    grade && (
      <Badge tone={verdict === "verified" ? "good" : "warn"}>
        {grade} · {verdict === "verified" ? "Verified" : "Not verified"}
      </Badge>
    )
  );
}

export function RiskText({ kev, epss, cvss, withdrawn }: Risk & { withdrawn: boolean }): JSX.Element {
  return (
    <span class="row">
      {withdrawn && <Badge tone="plain">Withdrawn</Badge>}
      {kev && <Badge tone="bad">KEV</Badge>}
      {epss !== null && (
        <span class="nowrap">
          <span class="quiet">EPSS</span>{" "}
          {epss < 0.99 ? Number((100 * epss).toPrecision(2)) : Math.floor(10_000 * epss) / 100}%
        </span>
      )}
      {cvss !== null && (
        <span class="nowrap">
          <span class="quiet">CVSS</span> {cvss.toFixed(1)}
        </span>
      )}
    </span>
  );
}

export const When = ({ time }: { time: string }): JSX.Element => (
  <time class="nowrap" dateTime={time} title={stamp(time)}>
    {ago(time)}
  </time>
);

export function Facts({ rows }: { rows: Record<string, ComponentChildren> }): JSX.Element {
  return (
    <dl class="facts">
      {Object.entries(rows).map(
        ([name, value]) =>
          value && (
            <Fragment key={name}>
              <dt>{name}</dt>
              <dd>{value}</dd>
            </Fragment>
          ),
      )}
    </dl>
  );
}

/** The first twenty, and a count of the rest. */
export function Points({ texts }: { texts: string[] }): JSX.Element | null {
  const shown = texts.length > 21 ? [...texts.slice(0, 20), `and ${texts.length - 20} more`] : texts;
  return texts.length > 0 ? (
    <ul class="points">
      {shown.map((text, at) => (
        <li key={at}>{text}</li>
      ))}
    </ul>
  ) : null;
}

export const Output = ({ title, text }: { title: string; text?: string | null }): JSX.Element | null =>
  text ? (
    <details>
      <summary>{title}</summary>
      <pre>{text}</pre>
    </details>
  ) : null;
