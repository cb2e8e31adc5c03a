import type { JSX } from "preact";
import type { Source } from "#api";
import { sourcePath } from "../api.js";
import { go, useLoad, usePageContext, useRole } from "../hooks.js";
import { Ask, Field, type Values } from "../parts/form.js";
import { type Column, Table } from "../parts/table.js";
import { Empty, Heading, Problem, When } from "../parts/text.js";
import { count, size } from "../words.js";

const COLUMNS: Column<Source>[] = [
  [
    "Source",
    ({ name, origin }) => (
      <>
        <a href={`#${sourcePath(name)}`}>{name}</a>
        <p class="quiet">{origin}</p>
      </>
    ),
    "grow",
  ],
  [
    "Built by",
    ({ commands, recognised }) => (commands.test ? "Its own commands" : (recognised?.system ?? "Not recognised")),
  ],
  ["Size", ({ files, bytes }) => `${count(files, "file")}, ${size(bytes)}`],
  [
    "Registered",
    ({ registeredBy, registeredAt }) => (
      <>
        by {registeredBy}, <When time={registeredAt} />
      </>
    ),
  ],
];

export function SourcesPage(): JSX.Element {
  const { api } = usePageContext();
  const { value, problem } = useLoad<{ sources: Source[]; roots: string[] }>("/sources");
  const mayAct = useRole("analyst");
  const open = ({ name }: Source): void => go(sourcePath(name));
  const upload = (values: Values): Promise<void> =>
    api
      .upload<Source>("/sources", values.files("file")[0] as File, {
        name: values.text("name"),
        follows: values.text("follows").trim(),
        ref: values.text("ref").trim(),
      })
      .then(open);
  const copy = (values: Values): Promise<void> =>
    api
      .send<Source>("POST", "/folders", {
        path: values.text("path"),
        name: values.optional("name"),
        follows: values.optional("follows"),
      })
      .then(open);
  const name = (
    <Field
      label="Name"
      name="name"
      maxLength={100}
      help="Optional. A name always means the same files, so put the version in it."
    />
  );
  const follows = (
    <Field
      label="Take settings from"
      name="follows"
      maxLength={100}
      help="Optional. An earlier source, or “none”. The project's latest version unless given."
    />
  );
  return (
    <>
      <Heading title="Sources" about="The code that cases run on. Each is a copy, which later changes do not reach.">
        {mayAct && !!value?.roots.length && (
          <Ask button="Register a folder" submit="Register" onSubmit={copy}>
            <Field label="Folder on the appliance" name="path" required help={`Under ${value.roots.join(" or ")}.`} />
            {name}
            {follows}
          </Ask>
        )}
        {mayAct && (
          <Ask button="Upload a source" look="primary" submit="Register" onSubmit={upload}>
            <Field
              label="Archive or git bundle"
              name="file"
              type="file"
              required
              help=".zip, .tar, .tar.gz or .tar.xz, of up to 1 GiB unpacked."
            />
            {name}
            {follows}
            <Field label="Branch, tag or commit" name="ref" help="For a git bundle only. Its HEAD unless given." />
          </Ask>
        )}
      </Heading>
      <Problem text={problem} />
      {value &&
        (value.sources.length > 0 ? (
          <Table name="Sources" rows={value.sources} columns={COLUMNS} />
        ) : (
          <Empty title="No sources yet">
            Upload a project's code with its lockfiles. Cofferdam works out how it is built and tested.
          </Empty>
        ))}
    </>
  );
}
