import type { Duplex } from "node:stream";
import { PassThrough } from "node:stream";
import type Docker from "dockerode";

/** The standard streams of a process in a container, read in exact amounts. */
export class Channel {
  stderr = "";
  #chunks: Buffer[] = [];
  #length = 0;
  #closed = false;
  #wake: (() => void) | undefined;

  private constructor(
    private readonly socket: Duplex,
    container: Docker.Container,
  ) {
    const stdout = new PassThrough();
    const stderr = new PassThrough();
    container.modem.demuxStream(socket, stdout, stderr);
    stderr.on("data", (chunk: Buffer) => {
      this.stderr = (this.stderr + chunk.toString()).slice(-2000);
    });
    stdout.on("data", (chunk: Buffer) => {
      this.#chunks.push(chunk);
      this.#length += chunk.length;
      this.#wake?.();
    });
    stdout.on("end", () => {
      this.#closed = true;
      this.#wake?.();
    });
    for (const event of ["end", "close", "error"]) socket.on(event, () => stdout.end());
  }

  static async open(
    container: Docker.Container,
    user: string,
    command: string[],
    env: string[] = [],
  ): Promise<Channel> {
    const streams = { AttachStdin: true, AttachStdout: true, AttachStderr: true };
    const exec = await container.exec({ Cmd: command, User: user, Env: env, WorkingDir: "/", ...streams });
    return new Channel(await exec.start({ hijack: true, stdin: true }), container);
  }

  write(...parts: (Buffer | string)[]): void {
    for (const part of parts) if (part.length > 0 && this.socket.writable) this.socket.write(part);
  }

  /** Calls `done` once the bytes have left, so that a fast writer waits. */
  send(bytes: Buffer, done: () => void): void {
    if (this.socket.writable) this.socket.write(bytes, () => done());
    else done();
  }

  async #fill(length: number): Promise<boolean> {
    while (this.#length < length && !this.#closed) {
      await new Promise<void>((resolve) => {
        this.#wake = resolve;
      });
    }
    return this.#length >= length;
  }

  #joined(): Buffer {
    if (this.#chunks.length !== 1) this.#chunks = [Buffer.concat(this.#chunks)];
    return this.#chunks[0] as Buffer;
  }

  /** Undefined when the process ended first. */
  async read(length: number): Promise<Buffer | undefined> {
    if (!(await this.#fill(length))) return undefined;
    const all = this.#joined();
    this.#chunks = [all.subarray(length)];
    this.#length -= length;
    return all.subarray(0, length);
  }

  async readLine(): Promise<string | undefined> {
    while (!this.#joined().includes("\n")) if (!(await this.#fill(this.#length + 1))) return undefined;
    return (await this.read(this.#joined().indexOf("\n") + 1))?.toString().trim();
  }

  close(): void {
    this.socket.destroy();
  }
}
