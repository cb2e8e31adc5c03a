import { execFile } from "node:child_process";
import { Fault } from "../../base/errors.js";
import type { FileEntry } from "../../base/file-entry.js";
import { oneLine } from "../../base/text.js";
import { type Entry, file, sizeMeter, TREE_LIMITS, type Tree } from "../../base/tree.js";
import type { Changes } from "../../patch/changes.js";

/** Larger files are recordings and pictures, which would only weigh a bundle down. */
const LARGEST_FILE = 2 * 2 ** 20;
const CLONE_MS = 1_800_000;
const LINK = "120000";

interface Blob {
  path: string;
  mode: string;
  id: string;
}

function git(args: string[], signal: AbortSignal, input = ""): Promise<Buffer> {
  const env = { ...process.env, GIT_TERMINAL_PROMPT: "0", LC_ALL: "C" };
  const options = { env, signal, encoding: "buffer", maxBuffer: TREE_LIMITS.bytes, timeout: CLONE_MS } as const;
  return new Promise((resolve, reject) => {
    const child = execFile("git", args, options, (error, stdout, stderr) => {
      if (!error) resolve(stdout);
      else reject(new Fault("program_failed", oneLine(stderr.toString() || error.message, 300)));
    });
    child.stdin?.on("error", () => undefined).end(input);
  });
}

/** A bare clone on the connected machine. Nothing in it is checked out or run. */
export class Repository {
  private constructor(
    readonly address: string,
    private readonly folder: string,
    private readonly signal: AbortSignal,
  ) {}

  /** Git's own settings apply, so `url.MIRROR.insteadOf` sends it to a mirror. */
  static async clone(address: string, folder: string, signal: AbortSignal): Promise<Repository> {
    await git(["clone", "--quiet", "--bare", "--", `${address}.git`, folder], signal);
    return new Repository(address, folder, signal);
  }

  /** One commit, without its history. */
  static async fetch(address: string, commit: string, folder: string, signal: AbortSignal): Promise<Repository> {
    await git(["init", "--quiet", "--bare", "--", folder], signal);
    await git(["--git-dir", folder, "fetch", "--quiet", "--depth=1", "--", `${address}.git`, commit], signal);
    return new Repository(address, folder, signal);
  }

  #run(args: string[], input?: string): Promise<Buffer> {
    return git(["--git-dir", this.folder, ...args], this.signal, input);
  }

  /** Empty where git refuses, as for a commit that is not there. */
  async lines(...args: string[]): Promise<string[]> {
    const printed = await this.#run(args).catch(() => "");
    this.signal.throwIfAborted();
    return printed.toString().split("\n").filter(Boolean);
  }

  async commit(name: string): Promise<string | undefined> {
    return (await this.lines("rev-parse", "--quiet", "--verify", `${name}^{commit}`))[0];
  }

  async holds(descendant: string, commit: string): Promise<boolean> {
    return (await this.lines("merge-base", descendant, commit))[0] === commit;
  }

  /** The last commit of a pull request. */
  async pull(number: string): Promise<string | undefined> {
    await this.lines("fetch", "--quiet", "origin", `refs/pull/${number}/head:refs/pull/${number}`);
    return this.commit(`refs/pull/${number}`);
  }

  async #read(blobs: Blob[]): Promise<Map<string, Entry>> {
    const ask = (wanted: Blob[]): string => wanted.map(({ id }) => `${id}\n`).join("");
    const sizes = (await this.#run(["cat-file", "--batch-check=%(objectsize)"], ask(blobs))).toString().split("\n");
    const kept = blobs
      .map((blob, at) => ({ ...blob, size: Number(sizes[at]) }))
      .filter(({ size }) => size <= LARGEST_FILE);
    const meter = sizeMeter();
    for (const { size } of kept) meter(size);
    const printed = await this.#run(["cat-file", "--batch="], ask(kept));
    const entries = new Map<string, Entry>();
    let at = 0;
    for (const { path, mode, size } of kept) {
      // Each file stands between two line breaks.
      const bytes = printed.subarray(at + 1, at + 1 + size);
      at += size + 2;
      entries.set(path, mode === LINK ? { kind: "link", target: bytes.toString() } : file(bytes, mode === "100755"));
    }
    return entries;
  }

  async tree(commit: string): Promise<Tree> {
    const listed = (await this.#run(["ls-tree", "-r", "-z", commit]))
      .toString()
      .matchAll(/(\d+) blob (\w+)\t([^\0]+)/g);
    return this.#read([...listed].map(([, mode = "", id = "", path = ""]) => ({ mode, id, path })));
  }

  /** What turns the files of one commit into those of another. */
  async changes(from: string, to: string, isWanted: (path: string) => boolean): Promise<Changes> {
    const printed = (await this.#run(["diff-tree", "-r", "-z", "--no-renames", from, to])).toString();
    const listed = [...printed.matchAll(/:\d+ (\d+) \w+ (\w+) \w\0([^\0]+)/g)]
      .map(([, mode = "", id = "", path = ""]) => ({ mode, id, path }))
      .filter(({ path }) => isWanted(path));
    const changes = new Map<string, FileEntry | null>();
    for (const { path, mode } of listed) if (mode === "000000") changes.set(path, null);
    for (const [path, entry] of await this.#read(listed.filter(({ mode }) => mode.startsWith("100"))))
      if (entry.kind === "file") changes.set(path, entry);
    return changes;
  }

  /** Against its first parent, with one character for each byte. Empty for a commit that cannot be read whole. */
  async diff(commit: string): Promise<string> {
    const printed = await this.#run(["diff-tree", "-p", "--no-renames", `${commit}^`, commit]).catch(() => "");
    return printed.toString("latin1");
  }
}
