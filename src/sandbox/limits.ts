export interface Limits {
  memoryMb: number;
  /** For each of /src and /tmp. Both are held in memory, and so count towards `memoryMb` too. */
  diskMb: number;
  processes: number;
}
