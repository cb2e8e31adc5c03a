import { readFileSync, statSync } from "node:fs";
import { Fault, fileProblem } from "../base/errors.js";
import { sha256 } from "../base/hash.js";
import { withoutBom } from "../base/text.js";
import { gitNames, headerName, stripFolder, unquote } from "./names.js";
import type { FilePatch, Hunk, HunkLine, Patch } from "./patch.js";

export const MAX_PATCH_BYTES = 16 * 2 ** 20;
const HUNK_HEADER = /^@@ -(\d+)(?:,(\d+))? \+\d+(?:,(\d+))? @@/;
const GIT_HEADER =
  /^(old mode|new mode|new file mode|deleted file mode|(?:rename|copy) (?:from|to)|(?:dis)?similarity index|index) (.*)$/;
/** `diff -N` marks a missing file with the time zero, in the local zone. */
const EPOCH = /\t(1970-01-01|1969-12-31) \d\d:\d0:00(\.0+)? /;

class LineReader {
  at = 0;
  readonly lines: string[];

  constructor(
    text: string,
    readonly name: string,
  ) {
    this.lines = text.split("\n");
    if (this.lines.at(-1) === "") this.lines.pop();
  }

  /** A line without carriage returns at its end. */
  peek(ahead = 0): string | undefined {
    return this.lines[this.at + ahead]?.replace(/\r{1,2}$/, "");
  }

  atFileNames(): boolean {
    return Boolean(this.peek()?.startsWith("--- ") && this.peek(1)?.startsWith("+++ "));
  }

  fail(cause: string, line = this.at + 1): never {
    throw new Fault("patch_malformed", `${this.name}:${line}: ${cause}`);
  }
}

function readHunk(reader: LineReader): Hunk {
  const line = reader.at + 1;
  const header =
    HUNK_HEADER.exec(reader.peek() ?? "") ?? reader.fail("a hunk header must read `@@ -LINE,COUNT +LINE,COUNT @@`.");
  let oldLeft = Number(header[2] ?? 1);
  let newLeft = Number(header[3] ?? 1);
  const hunk: Hunk = { line, oldStart: Number(header[1]), lines: [], padded: false };
  const miscounted = (how: string): never =>
    reader.fail(
      `the hunk that starts on line ${line} has ${how} lines than its header counts. Make the diff again, and put any notes above it.`,
    );

  for (reader.at++; oldLeft > 0 || newLeft > 0 || reader.peek()?.startsWith("\\"); reader.at++) {
    let raw = reader.lines[reader.at];
    if (raw === undefined) {
      if (oldLeft !== newLeft || oldLeft > 3) miscounted("fewer");
      hunk.padded = true;
      raw = "";
    }
    const previous = hunk.lines.at(-1);
    if (raw.startsWith("\\") && previous) {
      const endsInCrlf = reader.lines[line - 1]?.endsWith("\r") && previous.text.endsWith("\r\n");
      previous.text = previous.text.slice(0, endsInCrlf ? -2 : -1);
      continue;
    }
    // Editors and mail strip the space from an empty context line.
    if (/^\r*$/.test(raw)) raw = ` ${raw}`;
    const kind = raw[0] as HunkLine["kind"];
    if (!" -+".includes(kind)) miscounted("fewer");
    if (kind !== "+") oldLeft--;
    if (kind !== "-") newLeft--;
    if (oldLeft < 0 || newLeft < 0) miscounted("more");
    hunk.lines.push({ kind, text: `${raw.slice(1)}\n` });
  }
  while (reader.peek() === "") reader.at++;
  // Dropping a change in silence would verify a patch other than the one meant. "-- " opens a mail's signature.
  const next = reader.peek() ?? "";
  if (/^([-+]| +\S)/.test(next) && !/^-- ?$/.test(next) && !reader.atFileNames()) miscounted("more");
  return hunk;
}

function readHunks(reader: LineReader): Hunk[] {
  const hunks: Hunk[] = [];
  while (reader.peek()?.startsWith("@@")) hunks.push(readHunk(reader));
  return hunks.length > 0 ? hunks : reader.fail("the file names are followed by no hunk.");
}

function readFileNames(reader: LineReader): { from: string | null; to: string | null } {
  const nameUnlessEpoch = (ahead: number): string | null => {
    const line = reader.peek(ahead) ?? "";
    return EPOCH.test(line) ? null : headerName(line.slice(4));
  };
  const from = nameUnlessEpoch(0);
  const to = nameUnlessEpoch(1);
  // A real file can carry the time zero too, as those from some archives do.
  const named = (ahead: number): string | null => headerName(reader.peek(ahead)?.slice(4) ?? "");
  const hunk = reader.peek(2) ?? "";
  const names = {
    from: from ?? (hunk.includes("-0,0 ") ? null : named(0)),
    to: to ?? (hunk.includes("+0,0 ") ? null : named(1)),
  };
  if (names.from === null && names.to === null) reader.fail("both file names are /dev/null.");
  reader.at += 2;
  return names;
}

function blankFile(reader: LineReader): FilePatch {
  const converted = reader.lines[reader.at]?.endsWith("\r") ?? false;
  return { line: reader.at + 1, from: null, to: null, modes: [], setsMode: false, binary: false, converted, hunks: [] };
}

function readPlainFile(reader: LineReader): FilePatch {
  const file = blankFile(reader);
  const unstripped = readFileNames(reader);
  const from = unstripped.from && stripFolder(unstripped.from);
  const to = unstripped.to && stripFolder(unstripped.to);
  return { ...file, from, to, unstripped, hunks: readHunks(reader) };
}

function readGitFile(reader: LineReader): FilePatch {
  const file = blankFile(reader);
  const names = gitNames(reader.peek()?.slice("diff --git ".length) ?? "");
  const header = new Map<string, string>();
  for (reader.at++; ; reader.at++) {
    const [, key, value] = GIT_HEADER.exec(reader.peek() ?? "") ?? [];
    if (key === undefined || value === undefined) break;
    header.set(key, value.trim());
  }
  const newMode = header.get("new mode") ?? header.get("new file mode");
  const oldModes = [header.get("old mode"), header.get("deleted file mode"), header.get("index")?.split(" ")[1]];
  file.modes = [...oldModes, newMode].filter((mode) => mode !== undefined);
  file.setsMode = newMode !== undefined;
  file.moved = (["rename", "copy"] as const).find((how) => header.has(`${how} from`) || header.has(`${how} to`));
  const nameOn = (side: "from" | "to"): string => {
    const moved = header.get(`${file.moved} ${side}`);
    const name = moved === undefined ? names?.[side] : unquote(moved);
    if (name === undefined) reader.fail("the file names after `diff --git` cannot be read.", file.line);
    if (names && names[side] !== name) reader.fail(`the header names both ${names[side]} and ${name}.`, file.line);
    return name;
  };
  const from = nameOn("from");
  const to = nameOn("to");
  if (from !== to && !file.moved)
    reader.fail(
      `the header names both ${from} and ${to}, and no rename. Make the diff inside the source tree, so that its paths start with a/ and b/ alone.`,
      file.line,
    );
  file.from = header.has("new file mode") ? null : from;
  file.to = header.has("deleted file mode") ? null : to;

  if (reader.atFileNames()) {
    const written = readFileNames(reader);
    for (const [side, expected] of [
      ["from", from],
      ["to", to],
    ] as const) {
      const name = written[side];
      if (name === null) file[side] = null;
      else if (name !== expected && stripFolder(name) !== expected) {
        reader.fail(`the header names both ${expected} and ${name}.`, file.line);
      }
    }
    file.hunks = readHunks(reader);
  } else if (/^(GIT binary patch|Binary files )/.test(reader.peek() ?? "")) {
    file.binary = true;
    reader.at++;
  } else if (!file.moved && file.modes.length === 0) reader.fail("the header is followed by no change.", file.line);
  if (file.from === null && file.to === null) reader.fail("the file is both new and deleted.", file.line);
  return file;
}

/** Reads a git diff, a plain unified diff or a series from `git format-patch`. Text around the diffs is skipped. */
export function parsePatch(bytes: Buffer, name: string): Patch {
  const saved = withoutBom(bytes).toString("latin1");
  // biome-ignore lint/suspicious/noControlCharactersInRegex: a diff saved with `--color` holds escape characters
  const uncoloured = /^\x1b\[\d*m(diff|---) /m.test(saved) ? saved.replace(/\x1b\[[\d;]*m/g, "") : saved;
  const text = uncoloured.includes("\n") ? uncoloured : uncoloured.replaceAll("\r", "\n");
  const reader: LineReader = new LineReader(text, name);
  const files: FilePatch[] = [];
  for (let line = reader.peek(); line !== undefined; line = reader.peek()) {
    if (line.startsWith("diff --git ")) files.push(readGitFile(reader));
    else if (reader.atFileNames()) files.push(readPlainFile(reader));
    else if (/^@@+ -\d/.test(line)) reader.fail("this hunk has no `---` and `+++` file names above it.");
    else if (/^Binary files .* differ$/.test(line)) reader.fail("this diff leaves out a change to a binary file.");
    else if (/^Only in .+: /.test(line))
      reader.fail("this diff leaves out a file that only one side has. Make it with `diff -ruN`.");
    else reader.at++;
  }
  if (files.length === 0 && text.trim() !== "") {
    reader.fail("there is no unified diff in this file. Make one with `git diff` or `diff -u`.", 1);
  }
  return { name, sha256: sha256(bytes), files };
}

export function readPatchFile(path: string): Buffer {
  try {
    if (statSync(path).size > MAX_PATCH_BYTES) throw new Error(`it is larger than ${MAX_PATCH_BYTES / 2 ** 20} MiB`);
    return readFileSync(path);
  } catch (error) {
    throw new Fault("patch_malformed", `Cannot read the patch ${path}: ${fileProblem(error)}.`);
  }
}

export const readPatch = (path: string): Patch => parsePatch(readPatchFile(path), path);
