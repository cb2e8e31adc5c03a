export interface FileEntry {
  kind: "file";
  /** May read the whole file from disk at each use. `fileSize`, `sliceOf`, `piecesOf` and `fileHash` do not. */
  readonly bytes: Buffer;
  executable: boolean;
}
