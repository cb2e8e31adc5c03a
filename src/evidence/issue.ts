import { zipSync } from "fflate";
import { Fault } from "../base/errors.js";
import { productVersion } from "../base/files.js";
import { sha256 } from "../base/hash.js";
import type { CaseStore } from "../cases/case-store.js";
import type { Actor } from "../store/audit.js";
import { backportedPackages } from "./backported-packages.js";
import { seal } from "./dsse.js";
import { publicPem, signingKey } from "./key.js";
import { asMail } from "./mail.js";
import { asReport } from "./report.js";
import { FILES, PAYLOAD_TYPE, PREDICATE_TYPE, predicateSchema, STATEMENT_TYPE, type Statement } from "./statement.js";
import { asVex } from "./vex.js";

const json = (value: unknown): Buffer => Buffer.from(`${JSON.stringify(value, null, 2)}\n`);

/** The signed evidence for a case as it stands now, as a zip archive. */
export async function issueEvidence(
  caseStore: CaseStore,
  actor: Actor,
  id: number,
): Promise<{ name: string; zip: Buffer }> {
  const { home, store, records, cases } = caseStore;
  const current = records.show(id);
  const { latest, authors, ...line } = current;
  const { result } = latest;
  if (!result || !["in_review", "not_affected", "approved", "rejected"].includes(line.state))
    throw new Fault("conflict", `Case ${id} is ${line.state.replace("_", " ")}, so it has no evidence.`);
  cases.requireCurrent(current);
  const diff = records.patch(id, latest.number);
  const packages = await backportedPackages(caseStore, line.source, diff);
  store.audit.record(actor, "evidence.issue", `case ${id}`, { run: latest.number, state: line.state });
  const { seq, hash } = store.audit.head();
  const predicate = predicateSchema.parse({
    cofferdam: productVersion(),
    issuedAt: new Date().toISOString(),
    classification: store.settings.read().classification,
    case: line,
    authors,
    result,
    patchSha256: diff && sha256(diff),
    auditHead: `${seq}:${hash}`,
  });
  const key = signingKey(home);
  const files: Record<string, Buffer> = {
    ...(diff && { [FILES.mail]: asMail(predicate, diff), [FILES.diff]: diff }),
    [FILES.report]: Buffer.from(asReport(predicate, diff)),
    [FILES.vex]: json(asVex(predicate, packages)),
    ...Object.fromEntries(packages.map(({ filename, bytes }) => [`packages/${filename}`, Buffer.from(bytes)])),
    [FILES.signer]: Buffer.from(publicPem(key)),
  };
  const { dirHash, patchedDirHash } = result.source;
  const statement: Statement = {
    _type: STATEMENT_TYPE,
    subject: [
      ...Object.entries(files).map(([name, bytes]) => ({ name, digest: { sha256: sha256(bytes) } })),
      { name: patchedDirHash ? "patched source" : "source", digest: { dirHash: patchedDirHash ?? dirHash } },
    ],
    predicateType: PREDICATE_TYPE,
    predicate,
  };
  const zip = zipSync({ ...files, [FILES.envelope]: json(seal(PAYLOAD_TYPE, json(statement), key)) });
  return { name: `case-${id}-${line.advisory.replace(/[^\w.-]/g, "-")}-evidence.zip`, zip: Buffer.from(zip) };
}
