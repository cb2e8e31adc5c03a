export interface HunkLine {
  kind: " " | "-" | "+";
  /** One character for each byte, so that any encoding passes through. It ends with its line break, if it has one. */
  text: string;
}

export interface Hunk {
  /** Where its header stands in the patch file. */
  line: number;
  oldStart: number;
  lines: HunkLine[];
  /** The patch ended early, and the missing lines were taken to be blank ones that an editor trimmed. */
  padded: boolean;
}

export interface FilePatch {
  line: number;
  /** Paths without their first folder (`-p1`). Null stands for /dev/null. */
  from: string | null;
  to: string | null;
  /** The paths of a plain diff as written, for one made without a leading folder. */
  unstripped?: { from: string | null; to: string | null };
  moved?: "rename" | "copy";
  /** Every git mode that the header names. The last is the resulting one, if `setsMode`. */
  modes: string[];
  setsMode: boolean;
  binary: boolean;
  /** Its own header lines end in CRLF, so the whole patch was converted, added lines included. */
  converted: boolean;
  hunks: Hunk[];
}

export interface Patch {
  /** The file's name, for errors. */
  name: string;
  sha256: string;
  files: FilePatch[];
}
