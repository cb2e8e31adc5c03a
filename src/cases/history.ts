import { spoolTar } from "../base/archive.js";
import { Fault } from "../base/errors.js";
import type { FileEntry } from "../base/file-entry.js";
import type { Spool } from "../base/spool.js";
import { gibibytes, oneLine } from "../base/text.js";
import { TREE_LIMITS, type Tree } from "../base/tree.js";
import { describeEnd, type Outcome, type Sandbox, type Sandboxes, succeeded } from "../sandbox/sandbox.js";
import { toolchainImage } from "../sandbox/toolchains.js";
import { quote, readPieces, writeTree } from "../sandbox/transfer.js";

// A bundle is parsed by git in a sandbox, never on the host.

const LIMITS = { memoryMb: 4096, diskMb: 2048, processes: 64 };
const SECONDS = 600;
const DIFF_BYTES = 64 * 2 ** 20;
const CHECKED_OUT = "/src/files.tar";
const GIT = "git --git-dir=/tmp/history";
/** Files come out as they are stored, whatever the project's attributes say. */
const CLONE = `git clone -q --mirror /src/bundle /tmp/history && rm /src/bundle && mkdir -p /tmp/history/info &&
  echo '* -text -ident -filter -working-tree-encoding -export-ignore -export-subst' >/tmp/history/info/attributes`;

export const isBundle = (magic: string): boolean => /^# v[23] git bundle\n/.test(magic);

type Git = (command: string) => Promise<Outcome>;

function requireSuccess(outcome: Outcome, what: string): Buffer {
  if (succeeded(outcome)) return outcome.stdout;
  const cause = outcome.stopped ? `git ${describeEnd(outcome)}` : oneLine(outcome.stderr.toString());
  throw new Fault("input_malformed", `${what}: ${cause}. A whole one is made by \`git bundle create FILE --all\`.`);
}

async function withHistory<T>(
  sandboxes: Sandboxes,
  bundle: FileEntry,
  use: (git: Git, sandbox: Sandbox) => Promise<T>,
): Promise<T> {
  const image = await sandboxes.imageId(toolchainImage("c"));
  if (!image)
    throw new Fault("not_set_up", "The c toolchain, which reads git bundles, is not built. Run `cofferdam setup`.");
  const sandbox = await sandboxes.start({ image, limits: LIMITS });
  try {
    await writeTree(sandbox, new Map([["bundle", bundle]]));
    requireSuccess(await sandbox.run({ script: CLONE, seconds: SECONDS }), "The git bundle cannot be read");
    const git: Git = (command) =>
      sandbox.run({ script: `${GIT} ${command}`, seconds: SECONDS, outputBytes: DIFF_BYTES });
    return await use(git, sandbox);
  } finally {
    await sandbox.destroy();
  }
}

/** The files at `ref`; with none, at the bundle's HEAD or its only ref. */
export function checkOut(
  sandboxes: Sandboxes,
  bundle: FileEntry,
  spool: Spool,
  ref?: string,
): Promise<{ tree: Tree; revision: string }> {
  return withHistory(sandboxes, bundle, async (git, sandbox) => {
    const refs = (await git("for-each-ref --format='%(refname:short)'")).stdout.toString().split("\n").filter(Boolean);
    const resolve = async (name: string): Promise<string> =>
      (await git(`rev-parse -q --verify --end-of-options ${quote(`${name}^{commit}`)}`)).stdout.toString().trim();
    const revision =
      (await resolve(ref ?? "HEAD")) || (!ref && refs.length === 1 ? await resolve(refs[0] as string) : "");
    if (!revision)
      throw new Fault(
        "input_malformed",
        `The git bundle has no ${oneLine(ref ?? "HEAD")}. Name one of its refs: ${oneLine(refs.join(", "))}.`,
      );
    const archived = await git(`archive -o ${CHECKED_OUT} ${revision}`);
    if (archived.stopped === "disk") throw new Error(`it holds more than ${gibibytes(TREE_LIMITS.bytes)}`);
    requireSuccess(archived, "The git bundle's files cannot be read");
    return { revision, tree: await spoolTar(readPieces(sandbox, CHECKED_OUT), spool) };
  });
}

/** What each of these commits changed, for those that the bundle holds. A merge is taken against its first parent. */
export function commitsIn(sandboxes: Sandboxes, bundle: FileEntry, hashes: string[]): Promise<Map<string, Buffer>> {
  return withHistory(sandboxes, bundle, async (git) => {
    const found = new Map<string, Buffer>();
    for (const hash of hashes.filter((each) => /^[0-9a-f]{7,64}$/.test(each))) {
      const outcome = await git(`diff --no-renames ${hash}^ ${hash} --`);
      if (succeeded(outcome) && outcome.stdout.length > 0) found.set(hash, outcome.stdout);
    }
    return found;
  });
}
