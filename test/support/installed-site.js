import assert from "node:assert/strict";

// Scripts for a clean root that has the demo bundle in /media/demo, and an engine at /engine.sock.

export const INSTALL = "sh /media/demo/install.sh --trust /media/key.pub --engine unix:///engine.sock --json";
export const statuses = ({ checks }) => checks.map(({ status }) => status);

/** Submits a CVE through the API, and prints the case once the model's episode has ended. */
export const submitting = (prefix, home) => `
  token=$(${prefix}/bin/cofferdam token create test --role admin --json | sed -n 's/.*"token": "\\(.*\\)".*/\\1/p')
  api() { path=$1; shift; curl -sS --fail-with-body --cacert ${home}/tls/cert.pem -H "Authorization: Bearer $token" "https://127.0.0.1:8443/api/$path" "$@"; }
  for second in $(seq 120); do api cases >/dev/null 2>&1 && break; sleep 1; done
  api tasks/minimist-cve-2021-44906/source -X POST >&2
  api cases -d '{"advisories": ["CVE-2021-44906"], "source": "minimist-cve-2021-44906", "route": "model", "attempts": 1}' >&2
  while api cases/1 | grep -Eq '"state":"(queued|running)"'; do sleep 2; done
  api cases/1`;

export function assertJudged({ latest: { result } }) {
  assert.deepEqual([result.standing, result.model?.name], ["affected", "smollm2-135m"], JSON.stringify(result));
  assert.ok(["in_review", "not_fixed"].includes(result.state), result.reason);
}
