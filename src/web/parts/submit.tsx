import type { JSX } from "preact";
import type { Source, Submitted } from "#api";
import { go, useLoad, usePageContext, useRole } from "../hooks.js";
import { count, PRIORITIES } from "../words.js";
import { Area, Ask, Choice, type Values } from "./form.js";
import { Notice, Points } from "./text.js";

/** With `none`, the text of a choice of no source. */
export function SourceChoice({ chosen, none }: { chosen?: string | null; none?: string }): JSX.Element | null {
  const { value } = useLoad<{ sources: Source[] }>("/sources");
  if (!value) return null;
  const options = value.sources.map(({ name }): [string, string] => [name, name]);
  if (options.length === 0 && !none)
    return (
      <p class="notice warn">
        A case needs a source. <a href="#/sources">Register one</a> first.
      </p>
    );
  // `chosen` is null for a report that names no source, which may be about none of these.
  const isObvious = chosen || (chosen === undefined && options.length === 1);
  const first = none ?? (isObvious ? undefined : "Choose a source");
  return <Choice label="Source" name="source" chosen={chosen} options={first ? [["", first], ...options] : options} />;
}

interface Props {
  button: string;
  advisories?: string[];
  source?: string | null;
  onSubmitted(submitted: Submitted): void;
}

/** One case opens at once. Several are reported to the page. */
export function SubmitCases({ button, advisories = [], source, onSubmitted }: Props): JSX.Element | null {
  const { api } = usePageContext();
  async function submit(values: Values): Promise<void> {
    if (!values.text("source")) throw new Error("Choose a source.");
    const request = {
      advisories: values.text("advisories"),
      source: values.text("source"),
      priority: values.text("priority"),
    };
    const submitted = await api.send<Submitted>("POST", "/cases", request);
    const { cases, skipped } = submitted;
    if (cases.length === 0)
      throw new Error(
        skipped
          .slice(0, 5)
          .map(({ reason }) => reason)
          .join("\n"),
      );
    if (cases.length === 1 && skipped.length === 0) go(`/cases/${cases[0]?.id}`);
    else onSubmitted(submitted);
  }
  if (!useRole("analyst")) return null;
  return (
    <Ask button={button} look="primary" title="Submit cases" submit="Submit" onSubmit={submit}>
      <Area
        label="Advisories"
        name="advisories"
        required
        rows={4}
        defaultValue={advisories.join("\n")}
        placeholder="CVE-2021-44906"
        help="One id or up to 1,000. Paste any text that has them in it."
      />
      <SourceChoice chosen={source} />
      <Choice label="Priority" name="priority" options={PRIORITIES} chosen="normal" />
    </Ask>
  );
}

export function SubmittedNotice({ submitted }: { submitted: Submitted | undefined }): JSX.Element | null {
  if (!submitted) return null;
  const { cases, skipped } = submitted;
  const old = cases.filter(({ created }) => !created).length;
  return (
    <Notice tone={skipped.length > 0 ? "warn" : "good"}>
      <p>
        Submitted {count(cases.length - old, "case")}.{old > 0 && ` ${old} had been submitted before.`}{" "}
        <a href="#/cases?sort=newest">See the newest</a>
      </p>
      <Points texts={skipped.map(({ reason }) => reason)} />
    </Notice>
  );
}
