import type { JSX } from "preact";
import type { AddedPackages, Source, StoredFix } from "#api";
import { sourcePath, uploadEach } from "../api.js";
import { usePageContext } from "../hooks.js";
import { count } from "../words.js";
import { Area, Ask, Choice, Field, type Values } from "./form.js";

// Each of these is offered on its own page, and in a case that waits for it.

interface SupplyProps {
  onDone(lines: string[]): void;
}

export function AddPackages({ onDone }: SupplyProps): JSX.Element {
  const { api } = usePageContext();
  const add = (values: Values): Promise<void> =>
    uploadEach(
      values.files("files"),
      (file) => api.upload<AddedPackages>("/packages", file),
      (all) =>
        onDone([
          `Added ${count(all.flatMap(({ packages }) => packages).length, "package")}.`,
          ...all.flatMap(({ skipped }) => skipped.map(({ reason }) => reason)),
        ]),
    );
  return (
    <Ask button="Add packages" submit="Add" onSubmit={add}>
      <Field
        label="Release archives"
        name="files"
        type="file"
        multiple
        required
        help="npm tarballs, wheels, sdists, Go module zips, jars, NAME-VERSION source archives, or one archive of many."
      />
    </Ask>
  );
}

export function AddFix({ advisory, onDone }: SupplyProps & { advisory?: string }): JSX.Element {
  const { api } = usePageContext();
  const add = (values: Values): Promise<void> =>
    uploadEach(
      values.files("files").sort((a, b) => a.name.localeCompare(b.name)),
      (file) => api.upload<StoredFix>("/fixes", file, { advisory: values.text("advisory") }),
      (fixes) => onDone([`Added ${fixes.map(({ filename }) => filename).join(", ")}.`]),
    );
  return (
    <Ask button="Add an upstream fix" submit="Add" onSubmit={add}>
      <Field label="Advisory" name="advisory" required defaultValue={advisory} />
      <Field
        label="Patch"
        name="files"
        type="file"
        multiple
        required
        help="A diff, or the output of git format-patch. Several are applied in the order of their names."
      />
    </Ask>
  );
}

export function AddDependencies({ source, onDone }: SupplyProps & { source: string }): JSX.Element {
  const { api } = usePageContext();
  const add = (values: Values): Promise<void> =>
    api
      .upload(`${sourcePath(source)}/dependencies`, values.files("file")[0] as File, {}, "PUT")
      .then(() => onDone(["Stored the dependencies."]));
  return (
    <Ask button="Add installed dependencies" submit="Add" onSubmit={add}>
      <Field
        label="Archive"
        name="file"
        type="file"
        required
        help="Its node_modules, .deps, vendor or .m2, as a connected machine installed them. It replaces an earlier one."
      />
    </Ask>
  );
}

export function SetCommands({
  source: { name, commands, recognised },
  onDone,
}: SupplyProps & { source: Source }): JSX.Element {
  const { api } = usePageContext();
  async function save(values: Values): Promise<void> {
    await api.send("PUT", `${sourcePath(name)}/commands`, {
      toolchain: values.optional("toolchain"),
      build: values.optional("build"),
      test: values.optional("test"),
      image: values.optional("image")?.trim(),
      packages: values.optional("packages")?.match(/[^\s,]+/g) ?? undefined,
    });
    onDone(["Saved the commands."]);
  }
  return (
    <Ask button="Set the commands" submit="Save" onSubmit={save}>
      <p class="quiet">
        They run by <code>sh -c</code> in the source's root, in a sandbox with no network. What you leave empty is
        recognised from the files.
      </p>
      <Choice
        label="Toolchain"
        name="toolchain"
        chosen={commands.toolchain}
        options={[["", "As recognised"], "c", "node", "python", "java", "go", "rust"]}
      />
      <Area label="Build" name="build" defaultValue={commands.build} placeholder={recognised?.build} />
      <Area label="Test" name="test" defaultValue={commands.test} placeholder={recognised?.test} />
      <Field
        label="Image"
        name="image"
        defaultValue={commands.image}
        help="Optional. Your team's CI image, by its name on the appliance."
      />
      <Field
        label="System packages"
        name="packages"
        defaultValue={commands.packages?.join(", ")}
        help="Optional. Debian package names, with commas between."
      />
    </Ask>
  );
}
