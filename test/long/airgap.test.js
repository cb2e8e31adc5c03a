import assert from "node:assert/strict";
import { after, test } from "node:test";
import { build, KEYS, nextVersion } from "../support/bundles.js";
import { cleanRoot, ENGINE_GROUP, emptyEngine } from "../support/clean-root.js";
import { numbered } from "../support/suites/questions.js";

const demo = await build("demo");
const delta = await build("demo", ["--since", demo.path], nextVersion());
const binds = {
  "/media/demo": demo.path,
  "/media/delta": delta.path,
  "/media/key.pub": KEYS.publicKey,
  "/media/q.jsonl": numbered(2),
  "/engine.sock": await emptyEngine(after),
};
const INSTALL = "sh /media/demo/install.sh --trust /media/key.pub --engine unix:///engine.sock --json";
const statuses = ({ checks }) => checks.map(({ status }) => status);

/** Submits a CVE through the API, and prints the case once the model's episode has ended. */
const submitting = (prefix, home) => `
  token=$(${prefix}/bin/cofferdam token create test --role admin --json | sed -n 's/.*"token": "\\(.*\\)".*/\\1/p')
  api() { path=$1; shift; curl -sS --fail-with-body --cacert ${home}/tls/cert.pem -H "Authorization: Bearer $token" "https://127.0.0.1:8443/api/$path" "$@"; }
  for second in $(seq 120); do api cases >/dev/null 2>&1 && break; sleep 1; done
  api tasks/minimist-cve-2021-44906/source -X POST >&2
  api cases -d '{"advisories": ["CVE-2021-44906"], "source": "minimist-cve-2021-44906", "route": "model", "attempts": 1}' >&2
  while api cases/1 | grep -Eq '"state":"(queued|running)"'; do sleep 2; done
  api cases/1`;

function assertJudged({ latest: { result } }) {
  assert.deepEqual([result.standing, result.model?.name], ["affected", "smollm2-135m"], JSON.stringify(result));
  assert.ok(["in_review", "not_fixed"].includes(result.state), result.reason);
}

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

test("as root, it makes a hardened service with no network, which survives an upgrade and leaves its data", async (t) => {
  const sh = await cleanRoot(t, binds, { systemd: true });
  await sh(
    `groupadd -g ${ENGINE_GROUP} engine; until systemctl is-system-running --wait | grep -Eq 'running|degraded'; do sleep 1; done`,
  );
  const json = async (script) =>
    JSON.parse(await sh(`export COFFERDAM_THREADS=1; ${script} || { journalctl -u cofferdam -n 30 >&2; false; }`));
  assert.deepEqual(statuses(await json(INSTALL)), ["ok", "ok"]);
  assertJudged(await json(submitting("/opt/cofferdam", "/var/lib/cofferdam")));
  await sh(`
    pid=$(systemctl show -P MainPID cofferdam)
    test "$(stat -c %U /proc/$pid)" = cofferdam
    grep -q '^CapBnd:.0*$' /proc/$pid/status
    test "$(stat -c %i /proc/$pid/net/dev)" != "$(stat -c %i /proc/self/net/dev)"
    test -z "$(find /var/lib/cofferdam ! -user cofferdam; find /opt/cofferdam ! -user root)"`);
  assert.match(
    (await json("/opt/cofferdam/bin/cofferdam doctor --airgap --json")).checks.at(-1).detail,
    /a network of its own/,
  );

  const upgraded = await json("/opt/cofferdam/bin/cofferdam bundle install /media/delta --json");
  assert.deepEqual([upgraded.release, statuses(upgraded)], [2, ["ok", "ok"]]);
  assert.equal((await json("/opt/cofferdam/bin/cofferdam case list --json")).total, 1);
  await json("/opt/cofferdam/bin/cofferdam bundle uninstall --json");
  await sh(
    "test ! -e /opt/cofferdam; test -z \"$(find /etc/systemd -name 'cofferdam*')\"; test -s /var/lib/cofferdam/cofferdam.db",
  );
});
