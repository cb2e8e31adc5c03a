import { createWriteStream, existsSync, statSync } from "node:fs";
import { mkdir, rename, rm } from "node:fs/promises";
import { dirname } from "node:path";
import { pipeline } from "node:stream/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { Fault, messageOf, systemCode } from "../base/errors.js";
import { hashFile } from "../base/hash.js";
import type { Guard } from "./guard.js";

export interface Digest {
  algorithm: "sha256" | "sha512";
  hex: string;
}

export interface Download {
  url: string;
  /** The caller keeps other processes away from this path until the download ends. */
  path: string;
  digest?: Digest;
  signal?: AbortSignal;
  onProgress?: (received: number, total: number) => void;
}

const TRIES = 4;
const MAX_REDIRECTS = 5;

/** Fetches a file, resuming a part that an earlier try left. `path` appears only once the hash has matched. */
export async function download(guard: Guard, job: Download): Promise<void> {
  const partial = `${job.path}.partial`;
  await mkdir(dirname(job.path), { recursive: true });
  for (let attempt = 1; ; attempt++) {
    try {
      await receive(guard, job, partial);
      break;
    } catch (error) {
      if (error instanceof Fault || job.signal?.aborted || systemCode(error) === "ENOSPC") throw error;
      if (attempt === TRIES || systemCode(error) === "ENOTFOUND") {
        throw new Fault("download_failed", `Could not fetch ${job.url}: ${messageOf(error)}.`);
      }
      await sleep(250 * 2 ** attempt, undefined, { signal: job.signal });
    }
  }
  if (job.digest) {
    const found = await hashFile(partial, job.digest.algorithm);
    if (found !== job.digest.hex) {
      await rm(partial);
      const { algorithm, hex } = job.digest;
      throw new Fault("hash_mismatch", `${job.url} has ${algorithm} ${found}, not ${hex}. The file was discarded.`);
    }
  }
  await rename(partial, job.path);
}

async function receive(guard: Guard, job: Download, partial: string): Promise<void> {
  // Without a hash, nothing would show that the two parts came from different files.
  const have = job.digest && existsSync(partial) ? statSync(partial).size : 0;
  const headers: Record<string, string> = have > 0 ? { range: `bytes=${have}-` } : {};
  let url = job.url;
  for (let hop = 0; hop <= MAX_REDIRECTS; hop++) {
    const response = await guard.request(url, { headers, signal: job.signal, idleSeconds: 300, viaProxy: true });
    const { statusCode: status, body } = response;
    if (status === 200 || status === 206) {
      let received = status === 206 ? have : 0;
      const total = received + Number(response.headers["content-length"] ?? 0);
      const counted = async function* (chunks: AsyncIterable<Buffer>): AsyncIterable<Buffer> {
        for await (const chunk of chunks) {
          received += chunk.length;
          job.onProgress?.(received, total);
          yield chunk;
        }
      };
      return pipeline(body, counted, createWriteStream(partial, { flags: status === 206 ? "a" : "w" }));
    }
    await body.dump();
    const location = response.headers.location;
    if (status >= 300 && status < 400 && typeof location === "string") url = new URL(location, url).href;
    else if (status === 416 && have > 0) return;
    else if (status === 429 || status >= 500) throw new Error(`the server answered ${status}`);
    else throw new Fault("download_failed", `Could not fetch ${job.url}: the server answered ${status}.`);
  }
  throw new Fault("download_failed", `Could not fetch ${job.url}: more than ${MAX_REDIRECTS} redirects.`);
}
