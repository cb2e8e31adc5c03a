import { after } from "node:test";
import { Advisories } from "../../dist/advisories/advisories.js";
import { openCaseStore } from "../../dist/cases/case-store.js";
import { INTAKE_OPERATIONS } from "../../dist/cases/intake/operations.js";
import { openStore } from "../../dist/store/store.js";
import { bytesOf } from "./feeds.js";
import { fileWith, folderWith } from "./files.js";

export const [ANA, BEN] = ["ana", "ben"].map((name) => ({ name, via: "test" }));

const opened = [];
after(() => {
  for (const each of opened) each.close();
});

export const upload = (content, name = "upload") => ({ path: fileWith(bytesOf(content), name), name });

/** A home opened in this process, with short ways to put things in it. */
export function caseStoreAt(home = folderWith()) {
  const caseStore = openCaseStore(home, openStore(home), new Advisories(home));
  opened.push(caseStore.store, caseStore.advisories);
  const take = (kind, input, actor = ANA) =>
    INTAKE_OPERATIONS[kind]({ caseStore, actor, signal: new AbortController().signal }, input);
  return {
    ...caseStore,
    take,
    source: (name, files) => take("addSource", { name, file: { path: folderWith(files), name } }),
    advise: (...records) => take("addAdvisories", { files: records.map((record) => upload(record)) }),
    async supply(...releases) {
      const files = (await Promise.all(releases)).map(({ archive, filename }) => upload(archive, filename));
      return take("addPackages", { files });
    },
  };
}

/** Ends a waiting case as a worker would, for tests of what comes after the verifier. */
export function finish(caseStore, id, fields = {}, patch = null) {
  const lease = caseStore.store.jobs.begin("case", `case ${id}`);
  const { dirHash } = caseStore.sources.require(caseStore.records.line(id).source);
  const result = {
    state: "in_review",
    reason: "It ended.",
    standing: "affected",
    verdict: "verified",
    grade: "B",
    route: "model",
    components: [],
    routes: [],
    needs: [],
    proofs: [],
    notProved: [],
    supplied: [],
    test: null,
    model: null,
    ...fields,
    source: { dirHash, patchedDirHash: null, revision: null, ...fields.source },
  };
  const finished = caseStore.queue.claim(id, lease.job) && caseStore.queue.finish(id, lease.job, result, patch);
  caseStore.store.jobs.end(lease, "finished", finished);
  return finished;
}
