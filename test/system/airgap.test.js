import assert from "node:assert/strict";
import { after, test } from "node:test";
import { build, KEYS } from "../support/bundles.js";
import { cleanRoot, ENGINE_GROUP, emptyEngine } from "../support/clean-root.js";
import { assertJudged, INSTALL, statuses, submitting } from "../support/installed-site.js";
import { numbered } from "../support/suites/questions.js";

const demo = await build("demo");
const binds = {
  "/media/demo": demo.path,
  "/media/key.pub": KEYS.publicKey,
  "/media/q.jsonl": numbered(2),
  "/engine.sock": await emptyEngine(after),
};

test("without root or Node, the demo installs, judges a model's work and runs an evaluation, and never reaches out", async (t) => {
  const sh = await cleanRoot(t, binds);
  await sh(
    "! command -v node npm cc python3; test $(ls /sys/class/net) = lo; install -d -o 1000 /work; echo nameserver 192.0.2.53 >/etc/resolv.conf",
  );
  const user = `1000:${ENGINE_GROUP}`;
  const whole = `
    export HOME=/work COFFERDAM_THREADS=1
    cd /media/demo && openssl dgst -sha384 -verify ../key.pub -signature SHA256SUMS.sig SHA256SUMS && sha256sum --check --quiet SHA256SUMS
    cd /work && ${INSTALL} --prefix site >install.json
    site/bin/cofferdam-serve & server=$!
    trap 'kill $server' EXIT
    { ${submitting("site", "site/data")}; } >case.json
    site/bin/cofferdam eval run cti /media/q.jsonl --max-tokens 16 --json >run.json
    site/bin/cofferdam doctor --airgap --json >gap.json`;
  const tracing = "strace -f --seccomp-bpf -qq -e signal=none -e trace=connect,sendto,sendmsg,sendmmsg -o";
  await sh(`cat >/work/whole.sh <<'END'\n${whole}\nEND\n${tracing} /work/trace sh -e /work/whole.sh`, user);
  const read = async (name) => JSON.parse(await sh(`cat /work/${name}.json`));
  assert.deepEqual(statuses(await read("install")), ["ok", "ok"]);
  assertJudged(await read("case"));
  const { total, errors, spent } = await read("run");
  assert.deepEqual([total, errors, spent.tokens > 0], [2, 0, true]);
  assert.equal((await read("gap")).checks[0].detail, "only loopback");

  const addressed = async (file) => [
    ...new Set((await sh(`grep -o '{sa_family=AF_INET[^}]*}' ${file}`)).trim().split("\n")),
  ];
  assert.deepEqual(await addressed("/work/trace"), [
    '{sa_family=AF_INET, sin_port=htons(8443), sin_addr=inet_addr("127.0.0.1")}',
  ]);
  // The same trace does show a look-up, when there is one.
  await sh(
    `echo nameserver 127.0.0.1 >/etc/resolv.conf; ${tracing} /work/control getent hosts example.invalid || true`,
  );
  assert.match(String(await addressed("/work/control")), /htons\(53\)/);
});
