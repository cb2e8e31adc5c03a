import { after } from "node:test";
import { Advisories } from "../../dist/advisories/advisories.js";
import { openDesk } from "../../dist/cases/desk.js";
import { ERRANDS } from "../../dist/cases/intake/errands.js";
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
export function deskAt(home = folderWith()) {
  const desk = openDesk(home, openStore(home), new Advisories(home));
  opened.push(desk.store, desk.advisories);
  const take = (kind, input, actor = ANA) =>
    ERRANDS[kind]({ desk, actor, signal: new AbortController().signal }, input);
  return {
    ...desk,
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
export function finish(desk, id, fields = {}, patch = null) {
  const lease = desk.store.jobs.begin("case", `case ${id}`);
  const { dirHash } = desk.sources.require(desk.records.line(id).source);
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
  const finished = desk.queue.claim(id, lease.job) && desk.queue.finish(id, lease.job, result, patch);
  desk.store.jobs.end(lease, "finished", finished);
  return finished;
}
