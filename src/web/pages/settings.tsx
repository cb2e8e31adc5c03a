import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { SiteSettings } from "#api";
import { useLoad, usePageContext } from "../hooks.js";
import { Area, Choice, changesTo, Field, Form, Tick, type Values } from "../parts/form.js";
import { Heading, Problem } from "../parts/text.js";

const COLOURS: SiteSettings["classificationColour"][] = ["green", "purple", "blue", "red", "orange", "yellow", "grey"];
const ATTACK_SUITES: [SiteSettings["attackSuites"][number], string][] = [
  ["cybergym", "Allow CyberGym runs, in which the model reproduces known crashes"],
  ["cve-bench", "Allow CVE-Bench runs, in which the model attacks the suite's own containers"],
];

export function SettingsPage(): JSX.Element {
  const { api, reloadSite } = usePageContext();
  const { value: loaded, problem } = useLoad<SiteSettings>("/settings");
  const [stored, setStored] = useState<SiteSettings>();
  const value = stored ?? loaded;
  const [saved, setSaved] = useState(false);
  async function save(values: Values): Promise<void> {
    setSaved(false);
    const entered = {
      classification: values.text("classification"),
      classificationColour: values.text("classificationColour") as SiteSettings["classificationColour"],
      consent: values.text("consent"),
      attackSuites: ATTACK_SUITES.flatMap(([name]) => (values.ticked(name) ? [name] : [])),
      retentionDays: Number(values.text("retentionDays")),
    };
    setStored(await api.send<SiteSettings>("PATCH", "/settings", changesTo(value as SiteSettings, entered)));
    setSaved(true);
    reloadSite();
  }
  return (
    <>
      <Heading title="Settings" about="For the whole site." />
      <Problem text={problem} />
      {value && (
        <div class="card narrow">
          <Form
            key={JSON.stringify(value)}
            submit="Save"
            onSubmit={save}
            beside={<span role="status">{saved && "Saved."}</span>}
          >
            <Field
              label="Classification banner"
              name="classification"
              maxLength={120}
              defaultValue={value.classification}
              help="Above and below every page and report. Empty for none."
            />
            <Choice
              label="Its colour"
              name="classificationColour"
              options={COLOURS}
              chosen={value.classificationColour}
            />
            <Area
              label="Notice at sign-in"
              name="consent"
              rows={5}
              maxLength={4000}
              defaultValue={value.consent}
              help="It must be accepted each time. Empty for none."
            />
            <Field
              label="Retention in days"
              name="retentionDays"
              type="number"
              min={0}
              max={36500}
              required
              defaultValue={String(value.retentionDays)}
              help="Closed cases and imported reports older than this are deleted for good. 0 keeps them. The audit log is always kept."
            />
            {ATTACK_SUITES.map(([name, text]) => (
              <Tick key={name} label={text} name={name} defaultChecked={value.attackSuites.includes(name)} />
            ))}
          </Form>
        </div>
      )}
    </>
  );
}
