import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import { createServer } from "node:tls";
import { Agent, fetch } from "undici";
import { appliance } from "../support/appliance.js";
import { cofferdam, until } from "../support/cli.js";
import { folderWith } from "../support/files.js";

const folder = folderWith({
  "index.txt": "",
  "ca.cnf": "[ca]\ndefault_ca=own\n[own]\ndatabase=index.txt\ndefault_md=sha384\ndefault_crl_days=2\n",
});
const openssl = (...args) => execFileSync("openssl", args, { cwd: folder, stdio: "pipe" });
const path = (name) => join(folder, name);

/** With no issuer, it signs itself. */
function issue(name, issuer) {
  const signer = issuer
    ? ["-CA", `${issuer}.pem`, "-CAkey", `${issuer}.key`, "-addext", "basicConstraints=CA:FALSE"]
    : [];
  const key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-384", "-nodes", "-keyout", `${name}.key`];
  openssl(
    "req",
    "-x509",
    ...key,
    ...signer,
    "-subj",
    `/O=Example/CN=${name}`,
    "-addext",
    "subjectAltName=IP:127.0.0.1",
    "-out",
    `${name}.pem`,
  );
  return { cert: readFileSync(path(`${name}.pem`)), key: readFileSync(path(`${name}.key`)) };
}

const { cert: ca } = issue("ca");
const [own, ana, ben, gone] = ["server", "ana", "ben", "gone"].map((name) => issue(name, "ca"));
const authority = ["ca", "-config", "ca.cnf", "-cert", "ca.pem", "-keyfile", "ca.key"];
openssl(...authority, "-revoke", "gone.pem");
openssl(...authority, "-gencrl", "-out", "crl.pem");
const TLS = ["--tls-cert", path("server.pem"), "--tls-key", path("server.key")];

test("only a certificate in good standing connects, and a mapped one signs its user in", async (t) => {
  const { url, env } = await appliance(t, [...TLS, "--tls-client-ca", path("ca.pem"), "--tls-crl", path("crl.pem")]);
  await cofferdam(["user", "add", "ana", "--role", "analyst"], env);
  await cofferdam(["user", "change", "ana", "--certificate", "O=Example, CN=ana"], env);
  function signIn(identity) {
    const dispatcher = new Agent({ connect: { ca, ...identity } });
    t.after(() => dispatcher.destroy());
    return fetch(`${url}/api/session/certificate`, { method: "POST", body: '{"consent":true}', dispatcher });
  }
  for (const stranger of [{}, gone, issue("ana")]) await assert.rejects(signIn(stranger));
  assert.equal((await signIn(ben)).status, 401);
  const response = await signIn(ana);
  assert.deepEqual([(await response.json()).name, response.headers.has("strict-transport-security")], ["ana", true]);
  assert.match(response.headers.get("set-cookie"), /^__Host-cofferdam=.*Secure/);
});

test("audit entries reach a collector over TLS in order, also those made while it was down", async (t) => {
  const entries = [];
  const collector = createServer({ ...own, allowHalfOpen: true }, async (socket) => {
    for (let rest = await text(socket.iterator({ destroyOnReturn: false })); rest; ) {
      const [prefix, length] = /^(\d+) /.exec(rest);
      const [, json] = /^<1(?:09|08)>1 \S+Z \S+ cofferdam - [\w.]+ - (.*)$/.exec(
        rest.slice(prefix.length, prefix.length + Number(length)),
      );
      entries.push(JSON.parse(json));
      rest = rest.slice(prefix.length + Number(length));
    }
    socket.end();
  });
  await once(collector.listen(0, "127.0.0.1"), "listening");
  const { port } = collector.address();
  const server = await appliance(t, ["--syslog", `tls://127.0.0.1:${port}`, "--syslog-ca", path("ca.pem")]);
  t.after(() => collector.close());
  const forwarding = async () => (await server.call("/audit")).forwarding;
  await until(async () => (await forwarding()).waiting === 0);

  await once(collector.close(), "close");
  await server.call("/settings", { method: "PATCH", body: { consent: "Two lines,\n<109>1 and ünusual ones" } });
  await until(async () => (await forwarding()).problem);
  collector.listen(port, "127.0.0.1");
  await until(async () => (await forwarding()).waiting === 0);
  assert.deepEqual(entries, (await server.call("/audit")).entries.reverse());
  const { seq, hash } = entries.at(-1);
  assert.equal((await cofferdam(["audit", "verify", "--anchor", `${seq}:${hash}`], server.env)).status, 0);
});
