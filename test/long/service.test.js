import assert from "node:assert/strict";
import { after, test } from "node:test";
import { build, KEYS, nextVersion } from "../support/bundles.js";
import { cleanRoot, ENGINE_GROUP, emptyEngine } from "../support/clean-root.js";
import { assertJudged, INSTALL, statuses, submitting } from "../support/installed-site.js";

const demo = await build("demo");
const delta = await build("demo", ["--since", demo.path], nextVersion());
const binds = {
  "/media/demo": demo.path,
  "/media/delta": delta.path,
  "/media/key.pub": KEYS.publicKey,
  "/engine.sock": await emptyEngine(after),
};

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
