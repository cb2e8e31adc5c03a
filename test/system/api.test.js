import assert from "node:assert/strict";
import { existsSync, readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { after, before, test } from "node:test";
import { gzipSync } from "node:zlib";
import Ajv from "ajv/dist/2020.js";
import tar from "tar-stream";
import { ROLES } from "../../dist/store/roles.js";
import { appliance, asking, PASSWORD, signedIn } from "../support/appliance.js";
import { caseStoreAt, finish } from "../support/case-store.js";
import { cofferdam } from "../support/cli.js";
import { bytesOf, epss, kev, zipOf } from "../support/feeds.js";
import { fileWith, folderWith } from "../support/files.js";
import {
  advisory,
  depending,
  FLAWED,
  freshHome,
  GUARD,
  guarding,
  library,
  release,
  WITH_TASK,
  WITHOUT_TASK,
} from "../support/project.js";

const caseStore = caseStoreAt(freshHome());
const root = folderWith({ "shop/index.js": FLAWED });
const sessions = {};
let server;
let description;

before(async () => {
  server = await appliance(null, ["--workers", "0", "--source-root", root], { COFFERDAM_HOME: caseStore.home });
  description = await server.call("/openapi.json");
  for (const role of ROLES) sessions[role] = await signedIn(server, role, role);
});
after(() => server.stop());

/** Written out here, and not read from the server, so that a route with the wrong role fails. */
const LEAST = {
  anyone:
    "GET /healthz, GET /api/site, GET /api/openapi.json, POST /api/session, POST /api/session/certificate, POST /api/invitation, POST /api/invitation/accept",
  viewer: `GET /metrics, GET /v1/models, GET /v1/models/{name}, GET /api/model, GET /api/machine, GET /api/session, PUT /api/session/password,
    GET /api/cases, GET /api/cases.csv, GET /api/cases/{id}, GET /api/cases/{id}/events, GET /api/cases/{id}/runs/{run}, GET /api/cases/{id}/patch,
    GET /api/cases/{id}/evidence, GET /api/evidence-key, GET /api/advisories, GET /api/advisories/{id}, GET /api/feeds, GET /api/reports,
    GET /api/reports/{id}, GET /api/sources, GET /api/sources/{name}, GET /api/packages, GET /api/fixes, GET /api/tasks, GET /api/runs, GET /api/runs/{id},
    GET /api/runs/{id}/tasks, GET /api/runs/{id}/transcripts, GET /api/runs/{id}/comparison, GET /api/runs/{id}/export, DELETE /api/session,
    GET /api/questions, GET /api/proofs`,
  analyst: `POST /v1/chat/completions, POST /v1/completions, POST /api/cases, POST /api/cases/retry, POST /api/cases/{id}/retry, POST /api/cases/{id}/cancel,
    PUT /api/cases/{id}/priority, POST /api/advisories, POST /api/reports, DELETE /api/reports/{id}, POST /api/sources, POST /api/folders,
    PUT /api/sources/{name}/commands, PUT /api/sources/{name}/dependencies, POST /api/sources/{name}/scan, DELETE /api/sources/{name},
    POST /api/request, POST /api/bundles, POST /api/packages, POST /api/fixes, DELETE /api/supplies/{sha256}, POST /api/tasks/{task}/source, GET /api/tokens, POST /api/tokens,
    DELETE /api/tokens/{token}`,
  approver: "POST /api/cases/{id}/decision, POST /api/questions/{question}/answer, POST /api/proofs/{proof}/decision",
  admin: `PUT /api/model, GET /api/users, POST /api/users, PATCH /api/users/{user}, POST /api/users/{user}/invitation, GET /api/audit,
    POST /api/audit/verify, GET /api/settings, PATCH /api/settings`,
};
const ROUTES = Object.entries(LEAST).flatMap(([least, routes]) =>
  routes.split(/,\s+/).map((route) => [...route.split(" "), least]),
);

test("every route admits its role and those above it, by token and by session, and nobody else", async () => {
  const described = Object.entries(description.paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, operation]) => [method.toUpperCase(), path, operation["x-least-role"]]),
  );
  assert.deepEqual(described.sort(), ROUTES.toSorted());
  const callers = [
    [null, {}],
    [null, { authorization: "Bearer cdam_wrong" }],
    [null, { cookie: "cofferdam=wrong" }],
    ...ROLES.map((role) => [role, { authorization: `Bearer ${server.tokens[role]}` }]),
    ...(await Promise.all(ROLES.map(async (role) => [role, await signedIn(server, `passing-${role}`, role)]))),
  ];
  // Signing out comes last.
  for (const [method, path, least] of ROUTES.toSorted(
    (a, b) => (a.join() === "DELETE,/api/session,viewer") - (b.join() === "DELETE,/api/session,viewer"),
  )) {
    for (const [role, headers] of callers) {
      const [status, code] = await asking(server, headers, method, path.replace(/\{\w+\}/g, "999"));
      const refused =
        least === "anyone"
          ? undefined
          : !role
            ? "invalid_api_key"
            : ROLES.indexOf(role) < ROLES.indexOf(least)
              ? "insufficient_permissions"
              : undefined;
      const seen = status === 401 || status === 403 || status >= 500 || code === "unknown_url" ? code : undefined;
      assert.equal(seen, refused, `${method} ${path} as ${role} by ${Object.keys(headers)}`);
    }
  }
  assert.ok(
    (await server.call("/audit?q=token:viewer")).entries.some(
      ({ subject, outcome }) => subject === "POST /api/cases" && outcome === "refused",
    ),
  );
});

test("a change by session needs the CSRF token and our own origin", async () => {
  const { cookie } = sessions.admin;
  const change = (headers) => asking(server, headers, "PATCH", "/api/settings", { classification: "TEST" });
  const forged = [
    { cookie },
    { cookie, "x-csrf-token": sessions.viewer["x-csrf-token"] },
    { ...sessions.admin, origin: "https://example.test" },
    { ...sessions.admin, origin: "null" },
    { ...sessions.admin, "sec-fetch-site": "same-site" },
  ];
  for (const headers of forged) assert.deepEqual(await change(headers), [403, "cross_site"]);
  assert.equal((await server.call("/site")).classification, "");
  assert.deepEqual(await change({ ...sessions.admin, origin: server.url }), [200]);
  const credentials = { name: "admin", password: PASSWORD, consent: true };
  assert.deepEqual(await asking(server, { origin: "https://example.test" }, "POST", "/api/session", credentials), [
    403,
    "cross_site",
  ]);
  assert.deepEqual(await asking(server, {}, "POST", "/api/session", { ...credentials, consent: false }), [
    400,
    "invalid_value",
  ]);
  assert.match(
    (await server.send("/api/session", { body: credentials })).headers.get("set-cookie"),
    /HttpOnly; SameSite=Strict/,
  );
});

test("a walk through the API gets answers that fit the OpenAPI description", async () => {
  const ajv = new Ajv({ strict: false });
  async function checked(method, template, path = template, body = undefined) {
    const answer = await server.call(path, { method, body });
    const { schema } =
      description.paths[`/api${template}`][method.toLowerCase()].responses[200].content["application/json"];
    assert.ok(ajv.validate(schema, answer), `${template}: ${ajv.errorsText()}`);
    return answer;
  }
  const feeds = {
    "a.json": advisory(WITH_TASK),
    "b.json": advisory(WITHOUT_TASK),
    "kev.json": kev("2024-05-01", WITHOUT_TASK),
    "epss.csv": epss("2024-05-01", { [WITH_TASK]: 0.9 }),
  };
  assert.equal((await checked("POST", "/advisories", "/advisories?filename=all.zip", zipOf(feeds))).imported, 4);
  assert.equal(
    (await checked("POST", "/sources", "/sources?filename=shop-2.0.zip", zipOf(depending()))).name,
    "shop-2.0",
  );
  const { report } = await checked("POST", "/sources/{name}/scan", "/sources/shop-2.0/scan");
  const { findings } = await checked("GET", "/reports/{id}", `/reports/${report.id}`);
  assert.deepEqual(
    findings.map((each) => [each.advisory, each.package, each.version, each.fixedIn]),
    [WITHOUT_TASK, WITH_TASK].map((id) => [id, "dotted", "1.0.0", "1.0.1"]),
  );
  await checked(
    "POST",
    "/packages",
    "/packages?filename=all.zip",
    zipOf({ "a.tgz": (await release("1.0.0", FLAWED)).archive }),
  );
  await checked("POST", "/fixes", `/fixes?advisory=${WITH_TASK}`, guarding(GUARD));

  const submission = {
    advisories: `Please fix ${WITH_TASK}, ${WITHOUT_TASK.toLowerCase()} and CVE-20-1.`,
    source: "SHOP-2.0",
  };
  const { cases, skipped } = await checked("POST", "/cases", "/cases", submission);
  assert.deepEqual([cases.map(({ created }) => created), skipped.length], [[true, true], 1]);
  assert.deepEqual(
    (await server.call("/cases", { body: submission })).cases,
    cases.map((each) => ({ ...each, created: false })),
  );
  assert.deepEqual(
    (await checked("GET", "/cases")).cases.map((each) => each.advisory),
    [WITHOUT_TASK, WITH_TASK],
  );
  finish(caseStore, cases[0].id);
  for (const template of ["/cases/{id}", "/cases/{id}/events", "/cases/{id}/runs/{run}"])
    await checked("GET", template, template.replace("{id}", cases[0].id).replace("{run}", 1));
  await checked("GET", "/advisories/{id}", `/advisories/${WITH_TASK}`);
  await checked("GET", "/sources/{name}", "/sources/shop-2.0");
  for (const [method, path] of ROUTES)
    if (method === "GET" && /^\/api\/[\w-]+$/.test(path)) await checked(method, path.slice(4));
  assert.equal((await checked("POST", "/audit/verify")).valid, true);
});

test("a person's token is no second person, and loses what its owner loses", async () => {
  await caseStore.source("own", library());
  const headers = await signedIn(server, "cleo", "approver");
  const make = (role) =>
    fetch(`${server.url}/api/tokens`, {
      method: "POST",
      headers,
      body: JSON.stringify({ name: "someone else", role }),
    });
  assert.equal((await make("admin")).status, 403);
  const { token } = await (await make("approver")).json();
  const [{ id }] = (await server.call("/cases", { token, body: { advisories: [WITH_TASK], source: "own" } })).cases;
  finish(caseStore, id);
  const decide = (by, run = 1) => asking(server, by, "POST", `/api/cases/${id}/decision`, { approved: true, run });
  const bearer = { authorization: `Bearer ${token}` };
  assert.deepEqual(
    [await decide(headers), await decide(bearer), await decide(sessions.approver, 2)],
    [
      [403, "forbidden"],
      [403, "forbidden"],
      [409, "conflict"],
    ],
  );
  assert.deepEqual(await asking(server, bearer, "POST", "/api/tokens", { name: "more", role: "viewer" }), [
    403,
    "forbidden",
  ]);
  await assert.rejects(server.call("/tokens", { body: { name: "twin", role: "approver" } }), /speaks for no account/);
  await server.call("/users/cleo", { method: "PATCH", body: { role: "viewer" } });
  assert.deepEqual(await decide(bearer), [403, "insufficient_permissions"]);
  await server.call("/users/cleo", { method: "PATCH", body: { disabled: true } });
  for (const by of [bearer, headers])
    assert.deepEqual(await asking(server, by, "GET", "/api/cases"), [401, "invalid_api_key"]);
  assert.deepEqual(await decide(sessions.approver), [200]);
});

function tarOf(...entries) {
  const pack = tar.pack();
  for (const [header, content = ""] of entries) pack.entry(header, header.type ? undefined : content);
  pack.finalize();
  return buffer(Readable.from(pack));
}

test("archives that escape or expand without limit are refused, and nothing of them is kept", async () => {
  const outside = folderWith();
  const stated = zipOf({ big: "0" });
  for (const at of [22, stated.indexOf("PK\x01\x02") + 24]) stated.writeUInt32LE(2 ** 31, at);
  const understated = zipOf({ big: Buffer.alloc(2 ** 22) });
  for (const at of [22, understated.indexOf("PK\x01\x02") + 24]) understated.writeUInt32LE(10, at);
  const links = Array.from({ length: 1100 }, (_, at) => [{ name: `copy${at}`, type: "link", linkname: "first" }]);
  const archives = {
    "up.tar": [await tarOf([{ name: "../escaped" }, "x"]), /points outside/],
    "absolute.tar": [await tarOf([{ name: `${outside}/escaped` }, "x"]), /points outside/],
    "through.tar": [
      await tarOf([{ name: "door", type: "symlink", linkname: outside }], [{ name: "door/escaped" }, "x"]),
      /lies behind door/,
    ],
    "up.zip": [zipOf({ "../escaped": "x" }), /invalid relative path/],
    "stated.zip": [stated, /more than 1\.0 GiB/],
    "understated.zip": [understated, /more bytes than its header states/],
    "links.tgz": [gzipSync(await tarOf([{ name: "first" }, Buffer.alloc(2 ** 20)], ...links)), /more than 1\.0 GiB/],
    "notes.txt": [bytesOf("words ".repeat(200)), /not a whole \.zip/],
  };
  const kept = readdirSync(join(caseStore.home, "files"));
  for (const [filename, [body, cause]] of Object.entries(archives)) {
    const response = await server.send(`/api/sources?filename=${filename}`, { body });
    assert.equal(response.status, 422, filename);
    assert.match((await response.json()).error.message, cause);
  }
  for (const [method, path] of [
    ["POST", "packages"],
    ["POST", "advisories"],
    ["PUT", "sources/shop-2.0/dependencies"],
  ])
    assert.equal((await server.send(`/api/${path}`, { method, body: archives["up.zip"][0] })).status, 422, path);
  assert.deepEqual(
    [readdirSync(outside), readdirSync(join(caseStore.home, "uploads")), readdirSync(join(caseStore.home, "files"))],
    [[], [], kept],
  );
  assert.ok(!existsSync(join(caseStore.home, "escaped")));
});

test("only folders under a --source-root can be registered", async () => {
  const outside = folderWith({ secret: "x" });
  symlinkSync(outside, join(root, "door"));
  for (const path of [outside, `${root}/..`, "door", "../missing", caseStore.home])
    assert.deepEqual(
      await asking(server, sessions.analyst, "POST", "/api/folders", { path }),
      [403, "forbidden"],
      path,
    );
  assert.equal((await server.call("/folders", { body: { path: "shop" } })).files, 1);
});

test("the contract's import commands work beside a running server", async () => {
  const run = async (...args) => (await cofferdam(args, server.env)).json;
  const sbom = {
    bomFormat: "CycloneDX",
    specVersion: "1.5",
    components: [{ type: "library", name: "dotted", version: "0.5.0", purl: "pkg:npm/dotted@0.5.0" }],
  };
  const { findings } = await run("findings", "import", fileWith(JSON.stringify(sbom), "sbom.json"));
  assert.deepEqual(
    findings.map((each) => [each.advisory, each.package, each.version]),
    [WITHOUT_TASK, WITH_TASK].map((id) => [id, "dotted", "0.5.0"]),
  );
  assert.equal(
    (await run("advisory", "import", fileWith(JSON.stringify(kev("2024-06-01", WITH_TASK, WITHOUT_TASK)), "kev.json")))
      .skipped.length,
    0,
  );
  assert.equal((await server.call("/cases?source=shop-2.0")).cases[0].advisory, WITH_TASK);
});
