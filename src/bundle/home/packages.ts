import { Fault } from "../../base/errors.js";
import type { IntakeContext } from "../../cases/intake/context.js";
import type { BundleAdditions } from "../../cases/waiting.js";
import { parsedAt } from "../../eval/files.js";
import { packageIndexSchema } from "../carried-packages.js";

/** The contents of a bundle's file, by its hash. Undefined for one that a delta leaves out. */
export type ReadObject = (sha256: string) => AsyncIterable<Buffer> | undefined;

/** Takes the packages of one index into the store: all of them, or none if any fails its hash. */
export async function takePackages(
  { caseStore, actor, signal }: IntakeContext,
  indexPath: string,
  read: ReadObject,
  arrivals: BundleAdditions,
): Promise<number> {
  const { packages, store } = caseStore;
  const { files, records, answered } = parsedAt(indexPath, (text) => packageIndexSchema.parse(JSON.parse(text)));
  const problems: string[] = [];
  for (const { name, version, filename, sha256 } of files) {
    signal.throwIfAborted();
    const pieces = read(sha256);
    const isIntact = pieces ? (await store.files.putPieces(pieces)) === sha256 : await store.files.isIntact(sha256);
    if (isIntact) continue;
    const cause = pieces
      ? "fails its hash"
      : "is left out of this delta, and is not here. Load the earlier bundle first";
    problems.push(`${name} ${version} was refused: ${filename} ${cause}.`);
  }
  if (problems.length > 0) throw new Fault("bundle_refused", problems.join("\n"));
  return store.audit.atomically(() => {
    const added = files.filter((file) => packages.enter(file, actor.name));
    for (const { ecosystem, name, version, record } of records)
      packages.keepRecord(ecosystem, name, { version, record });
    for (const { ecosystem } of added) arrivals.ecosystems.add(ecosystem);
    for (const need of answered.filter((each) => !packages.isAnswered(each))) arrivals.answered.add(need);
    packages.markAnswered(answered);
    store.audit.record(actor, "package.load", "packages from a bundle", { added: added.length, carried: files.length });
    return added.length;
  });
}
