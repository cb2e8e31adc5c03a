import { createPublicKey, type KeyObject } from "node:crypto";
import { sha256 } from "../base/hash.js";
import { dirHash, fileAt, type Tree } from "../base/tree.js";
import { withoutInstalled } from "../cases/intake/installed.js";
import { applyPatch } from "../patch/apply.js";
import { withChanges } from "../patch/changes.js";
import { parsePatch } from "../patch/parse.js";
import { envelopeSchema, fingerprintOf, unseal } from "./dsse.js";
import { FILES, PAYLOAD_TYPE, type Predicate, type Statement, statementSchema } from "./statement.js";

export interface CheckedEvidence {
  /** Signed by the trusted key, and unchanged. */
  valid: boolean;
  /** Unchanged since some key signed it. Alone this proves nothing: anyone can make a key. */
  intact: boolean;
  signer: string | null;
  problems: string[];
  /** Only from evidence that is intact. */
  predicate: Predicate | null;
}

const OS_METADATA_FILE = /^(\.DS_Store|Thumbs\.db|desktop\.ini)$/;

function undefinedOnError<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}

function fileProblems(files: Tree, { subject }: Statement): string[] {
  const signed = new Map(
    subject.flatMap(({ name, digest }) => ("sha256" in digest ? [[name, digest.sha256] as const] : [])),
  );
  const changed = [...signed].flatMap(([name, hash]) => {
    const entry = fileAt(files, name);
    if (!entry) return [`${name} is missing.`];
    return sha256(entry.bytes) === hash ? [] : [`${name} has been changed.`];
  });
  const added = [...files].filter(
    ([name, { kind }]) =>
      kind !== "folder" && !signed.has(name) && name !== FILES.envelope && !OS_METADATA_FILE.test(name),
  );
  return [...changed, ...added.map(([name]) => `${name} is no part of what was signed.`)];
}

/** The tree may be the one that the case ran on, or that one with the patch applied. */
function sourceProblems(given: Tree, files: Tree, { result }: Predicate): string[] {
  const isKnown = [result.source.dirHash, result.source.patchedDirHash].includes(dirHash(given));
  const source = isKnown ? given : withoutInstalled(given).tree;
  const hash = dirHash(source);
  const diff = fileAt(files, FILES.diff);
  if (hash === result.source.patchedDirHash) return [];
  if (hash !== result.source.dirHash)
    return [`The source is not the one that the case ran on: its dirHash is ${hash}, not ${result.source.dirHash}.`];
  const applied = diff && applyPatch(source, parsePatch(diff.bytes, FILES.diff), { isEditable: () => true });
  const patched = applied && "changes" in applied ? dirHash(withChanges(source, applied.changes)) : null;
  return patched === result.source.patchedDirHash
    ? []
    : ["Applying the patch to the source does not give the tree that was judged."];
}

/** Checks evidence with nothing but a public key: no database, engine or model. */
export function checkEvidence(files: Tree, trusted: KeyObject | undefined, source?: Tree): CheckedEvidence {
  const bytesOf = (name: string): Buffer => fileAt(files, name)?.bytes ?? Buffer.alloc(0);
  const broken = (problem: string): CheckedEvidence => ({
    valid: false,
    intact: false,
    signer: null,
    problems: [problem],
    predicate: null,
  });
  const envelope = undefinedOnError(() => envelopeSchema.parse(JSON.parse(bytesOf(FILES.envelope).toString())));
  if (!envelope) return broken(`${FILES.envelope} is missing, or is not a DSSE envelope.`);
  const key = [trusted, undefinedOnError(() => createPublicKey(bytesOf(FILES.signer)))].find(
    (each) => each && unseal(envelope, each),
  );
  if (!key) return broken("The signature does not match the statement.");
  const statement = undefinedOnError(() => statementSchema.parse(JSON.parse(unseal(envelope, key)?.toString() ?? "")));
  if (!statement || envelope.payloadType !== PAYLOAD_TYPE)
    return broken("What was signed is not a statement that this version of Cofferdam reads.");

  const signer = fingerprintOf(key);
  const problems = fileProblems(files, statement);
  const intact = problems.length === 0;
  if (intact && source) problems.push(...sourceProblems(source, files, statement.predicate));
  if (key !== trusted)
    problems.push(
      trusted
        ? `It was signed by the key ${signer}, not by the trusted one.`
        : `No trusted key was given. If ${signer} is the appliance's, give its key with --trust.`,
    );
  return { valid: problems.length === 0, intact, signer, problems, predicate: intact ? statement.predicate : null };
}
