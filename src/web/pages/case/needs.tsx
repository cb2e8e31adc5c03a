import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { Case, Need, Source } from "#api";
import { sourcePath } from "../../api.js";
import { useLoad, useRole } from "../../hooks.js";
import { ExportRequest, LoadBundle } from "../../parts/crossing.js";
import { AddDependencies, AddFix, AddPackages, SetCommands } from "../../parts/supply.js";
import { Card, Notice, Output } from "../../parts/text.js";

/** What the case waits for, each with the means to supply it. */
export function Needs({ shown, needs }: { shown: Case; needs: Need[] }): JSX.Element {
  const source = useLoad<Source>(sourcePath(shown.source));
  const [done, setDone] = useState<string[]>([]);
  const mayAct = useRole("analyst");
  const onDone = (lines: string[]): void => {
    setDone([...lines, "Retry the case to use it."]);
    source.reload();
  };
  const transferButtons = [
    <ExportRequest key="request" onDone={setDone} />,
    <LoadBundle key="bundle" onDone={setDone} />,
  ];
  const packages = <AddPackages key="packages" onDone={onDone} />;
  const fix = <AddFix key="fix" advisory={shown.advisory} onDone={onDone} />;
  const build = [
    <AddDependencies key="installed" source={shown.source} onDone={onDone} />,
    source.value && <SetCommands key="commands" source={source.value} onDone={onDone} />,
  ];
  const buttonsFor: Partial<Record<Need["kind"], (JSX.Element | undefined)[]>> = {
    package: [packages],
    fix: [fix],
    dependencies: [packages, ...build],
    commands: build.toReversed(),
    advisory: [
      <a key="feeds" class="button" href="#/advisories">
        Import advisories
      </a>,
      fix,
    ],
    model: [
      <a key="models" class="button" href="#/models">
        See the models
      </a>,
    ],
  };
  return (
    <Card title="What it needs">
      {needs.map(({ kind, text, output }) => (
        <div key={text} class="need stack">
          <p class="prose">{text}</p>
          <Output title="Output" text={output} />
          {mayAct && buttonsFor[kind] && <div class="row">{buttonsFor[kind]}</div>}
        </div>
      ))}
      {mayAct && needs.some(({ order }) => order) && <div class="row">{transferButtons}</div>}
      {done.length > 0 && (
        <Notice>
          <p>{done.join(" ")}</p>
        </Notice>
      )}
    </Card>
  );
}
