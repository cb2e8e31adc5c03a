import type { JSX } from "preact";
import type { Machine } from "#api";
import { useLoad, usePageContext, useRole } from "../hooks.js";
import { Ask } from "../parts/form.js";
import { type Column, Table } from "../parts/table.js";
import { Badge, Card, Facts, Heading, Problem, Status } from "../parts/text.js";
import { count, size } from "../words.js";

const REFRESH_MS = 5000;

const REPLICAS: Column<Machine["status"]["replicas"][number]>[] = [
  [
    "Runs on",
    ({ device, gpus, problem }) => (
      <>
        {[device, ...gpus].join(", ")}
        {problem && <p class="quiet">{problem}</p>}
      </>
    ),
    "grow",
  ],
  ["State", ({ state }) => <Status of={state} />],
  ["Busy", ({ busy, slots }) => `${busy} of ${slots}`],
  ["Context", ({ context }) => count(context, "token")],
  ["Restarts", ({ restarts }) => restarts],
];

function Memory({
  name,
  about,
  memoryBytes,
  freeBytes,
}: {
  name: string;
  about: string;
  memoryBytes: number;
  freeBytes: number;
}): JSX.Element {
  return (
    <li class="card">
      <strong>{name}</strong>
      <span class="quiet">{about}</span>
      <meter aria-label={`Memory in use on ${name}`} max={memoryBytes} value={memoryBytes - freeBytes} />
      <span>
        {size(memoryBytes - freeBytes)} of {size(memoryBytes)} in use
      </span>
    </li>
  );
}

export function ModelsPage(): JSX.Element {
  const { api } = usePageContext();
  const { value, problem, reload } = useLoad<Machine>("/machine", REFRESH_MS);
  const mayChange = useRole("admin");
  const heading = (
    <>
      <Heading title="Models and GPUs" about="The model that cases ask for patches, and what it runs on." />
      <Problem text={problem} />
    </>
  );
  if (!value) return heading;
  const { status, models, hardware } = value;
  const columns: Column<Machine["models"][number]>[] = [
    [
      "Model",
      ({ id, sha256, problem: cause }) => (
        <>
          <strong>{id}</strong>
          <p class="quiet">{cause ?? <code>{sha256}</code>}</p>
        </>
      ),
      "grow",
    ],
    ["State", ({ state }) => <Status of={state} />],
    ["Size", ({ bytes }) => size(bytes), "nowrap"],
    ["Origin", ({ origin }) => origin],
    ["Licence", ({ licence }) => licence],
    [
      "Use",
      ({ id }) =>
        id === status.model && status.state !== "down" ? (
          <Badge tone="busy">In use</Badge>
        ) : (
          mayChange && (
            <Ask
              button="Use"
              look="small"
              title={`Change to ${id}`}
              submit="Change"
              onSubmit={() => api.send("PUT", "/model", { id }).then(reload)}
            >
              <p>Requests under way finish first, and new ones wait while it loads. It becomes the default.</p>
            </Ask>
          )
        ),
    ],
  ];
  return (
    <>
      {heading}
      <Card title={status.state === "down" ? "Not running" : "In use"}>
        {status.state === "none" ? (
          <p>No model is loaded, so cases can only upgrade and backport.</p>
        ) : (
          <Facts
            rows={{
              Model: <strong>{status.model}</strong>,
              State: <Status of={status.state} />,
              Requests: `${status.slots.busy} running, ${status.waiting.interactive + status.waiting.background} waiting`,
            }}
          />
        )}
        {status.replicas.length > 0 && <Table name="Replicas" rows={status.replicas} columns={REPLICAS} />}
      </Card>
      <ul class="tiles">
        <Memory name="This machine" about={count(hardware.cores, "core")} {...hardware} />
        {hardware.gpus.map((gpu) => (
          <Memory key={gpu.uuid} about={gpu.uuid} {...gpu} />
        ))}
        {hardware.gpus.length === 0 && (
          <li class="card">
            <strong>No GPU</strong>
            <span class="quiet">{hardware.trouble ?? "None was found, so models run on the CPU."}</span>
          </li>
        )}
      </ul>
      <Card title="Stored models">
        {models.length > 0 && <Table name="Models" rows={models} columns={columns} keyOf={({ id }) => id} />}
        <p class="quiet">
          Add one with <code>cofferdam model import</code>.
        </p>
      </Card>
    </>
  );
}
