import type { Tree } from "../base/tree.js";
import type { Limits } from "./limits.js";

export interface Health {
  command: string[];
  intervalSeconds: number;
  timeoutSeconds: number;
  /** How long it may take to pass for the first time. */
  withinSeconds: number;
}

export interface Service {
  name: string;
  image: string;
  entrypoint?: string[];
  command?: string[];
  environment: Record<string, string>;
  workingFolder?: string;
  user?: string;
  restarts: boolean;
  /** None: loopback alone. */
  networks: string[];
  volumes: { name: string; path: string; readOnly: boolean; startsEmpty: boolean }[];
  temporaryFolders: string[];
  /** Copied in before it starts, by path from the root. No path of the host is mounted. */
  files: Tree;
  health?: Health;
  after: Record<string, "started" | "healthy" | "completed">;
}

export interface GroupSpec {
  services: Service[];
  /** For each service. */
  limits: Omit<Limits, "diskMb">;
}

export interface ExecResult {
  /** Null when the time ran out. */
  exitCode: number | null;
  stdout: string;
  stderr: string;
}

/** Containers that reach each other by name, and nothing else. What a command starts in one of them goes on running. */
export interface Group {
  run(service: string, command: string[], seconds: number): Promise<ExecResult>;
  destroy(): Promise<void>;
}
