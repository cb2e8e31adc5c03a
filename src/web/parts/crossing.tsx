import type { JSX } from "preact";
import type { LoadedBundle, PackageRequest } from "#api";
import { usePageContext } from "../hooks.js";
import { count } from "../words.js";
import { Ask, Field, Tick, type Values } from "./form.js";

interface TransferProps {
  onDone(lines: string[]): void;
}

function save(name: string, text: string): void {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([text], { type: "application/yaml" }));
  link.download = name;
  link.click();
}

export function ExportRequest({ onDone }: TransferProps): JSX.Element {
  const { api } = usePageContext();
  async function write(values: Values): Promise<void> {
    const { needs, cases, withheld, byHand, text } = await api.send<PackageRequest>("POST", "/request", {
      includePrivate: values.ticked("includePrivate"),
      private: values.optional("private")?.match(/[^\s,]+/g) ?? undefined,
    });
    if (needs.length > 0) save("request.yaml", text);
    onDone([
      needs.length > 0
        ? `Saved request.yaml, for ${count(cases.length, "case")}. Read it, and give it to “cofferdam bundle build” on a connected machine.`
        : "No case waits for anything that a registry has.",
      ...(withheld.length > 0 ? [`Left out, as they may be private: ${withheld.join(", ")}.`] : []),
      ...byHand.map((each) => `To bring by hand: ${each}.`),
    ]);
  }
  return (
    <Ask button="Export a request" submit="Export" onSubmit={write}>
      <p class="quiet">It names the packages and runtimes that all the waiting cases lack. It holds no code.</p>
      <Field
        label="Names to leave out"
        name="private"
        help="Optional. Patterns such as @acme/*, with commas between."
      />
      <Tick label="Also name the packages that may be our own" name="includePrivate" />
    </Ask>
  );
}

export function LoadBundle({ onDone }: TransferProps): JSX.Element {
  const { api } = usePageContext();
  async function load(values: Values): Promise<void> {
    const key = await values.files("key")[0]?.text();
    // It would be sent in the address, which proxies log.
    if (key?.includes("PRIVATE KEY"))
      throw new Error("That is a private key. Give the public one, and keep this on the connected side.");
    const { bundle, packages, resumed, warnings } = await api.upload<LoadedBundle>(
      "/bundles",
      values.files("bundle")[0] as File,
      { key },
    );
    onDone([
      `Loaded ${bundle}, with ${count(packages, "new package file")}. Queued ${count(resumed.length, "case")} again.`,
      ...warnings,
    ]);
  }
  return (
    <Ask button="Load a bundle" submit="Load" onSubmit={load}>
      <Field
        label="Bundle"
        name="bundle"
        type="file"
        required
        help="A .zip or .tar of its folder, of up to 1 GiB. Load a larger one on the command line."
      />
      <Field
        label="Public key"
        name="key"
        type="file"
        help="The .pub file of the key that signed it. An installed site uses its own keys, and needs none."
      />
    </Ask>
  );
}
