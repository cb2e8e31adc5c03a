import { createWriteStream, existsSync, statSync } from "node:fs";
import { mkdir, rename, rm } from "node:fs/promises";
import { dirname } from "node:path";
import { pipeline } from "node:stream/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { Fault, isDiskFull, messageOf, systemCode } from "../base/errors.js";
import { hashFile } from "../base/hash.js";
import type { Guard, Incoming } from "./guard.js";

export interface Digest {
  algorithm: "sha1" | "sha256" | "sha512";
  hex: string;
}

export interface Download {
  url: string;
  /** The caller keeps other processes away from this path until the download ends. */
  path: string;
  digest?: Digest;
  signal?: AbortSignal;
  /** A bearer token. It is not sent on to another origin. */
  token?: string;
  onProgress?: (received: number, total: number) => void;
}

const TRIES = 4;
const MAX_REDIRECTS = 5;

export async function retrying<T>(url: string, signal: AbortSignal | undefined, attempt: () => Promise<T>): Promise<T> {
  for (let tries = 1; ; tries++) {
    try {
      return await attempt();
    } catch (error) {
      if (error instanceof Fault || signal?.aborted || isDiskFull(error)) throw error;
      if (tries === TRIES || systemCode(error) === "ENOTFOUND") {
        throw new Fault("download_failed", `Could not fetch ${url}: ${messageOf(error)}.`);
      }
      await sleep(250 * 2 ** tries, undefined, { signal });
    }
  }
}

/** Fetches a file, resuming a part that an earlier try left. `path` appears only once the hash has matched. */
export async function download(guard: Guard, job: Download): Promise<void> {
  const partial = `${job.path}.partial`;
  await mkdir(dirname(job.path), { recursive: true });
  await retrying(job.url, job.signal, () => receive(guard, job, partial));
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

/** The answer at the end of any redirects, with the address that gave it. */
export async function follow(
  guard: Guard,
  first: string,
  headers: Record<string, string>,
  signal?: AbortSignal,
  { ca, anyHost }: { ca?: string; anyHost?: boolean } = {},
): Promise<Incoming & { url: string }> {
  let url = first;
  for (let hop = 0; hop <= MAX_REDIRECTS; hop++) {
    const { authorization, ...plain } = headers;
    const sent = new URL(url).origin === new URL(first).origin ? headers : plain;
    if (anyHost) guard.allow(url);
    const response = await guard.request(url, { headers: sent, signal, idleSeconds: 300, viaProxy: true, ca });
    const { location } = response.headers;
    if (Math.floor(response.statusCode / 100) !== 3 || typeof location !== "string") return { ...response, url };
    await response.body.dump();
    url = new URL(location, url).href;
  }
  throw new Fault("download_failed", `Could not fetch ${first}: more than ${MAX_REDIRECTS} redirects.`);
}

export async function refuse({ statusCode: status, body }: Incoming, url: string): Promise<never> {
  await body.dump();
  if (status === 429 || status >= 500) throw new Error(`the server answered ${status}`);
  throw new Fault("download_failed", `Could not fetch ${url}: the server answered ${status}.`);
}

/** A page of an index. */
export function fetchText(guard: Guard, url: string, signal: AbortSignal): Promise<{ url: string; text: string }> {
  return retrying(url, signal, async () => {
    const response = await follow(guard, url, { accept: "text/html" }, signal);
    return response.statusCode === 200
      ? { url: response.url, text: await response.body.text() }
      : refuse(response, url);
  });
}

async function receive(guard: Guard, job: Download, partial: string): Promise<void> {
  // Without a hash, nothing would show that the two parts came from different files.
  const resumeFrom = job.digest && existsSync(partial) ? statSync(partial).size : 0;
  const headers = {
    ...(resumeFrom > 0 && { range: `bytes=${resumeFrom}-` }),
    ...(job.token && { authorization: `Bearer ${job.token}` }),
  };
  const response = await follow(guard, job.url, headers, job.signal);
  const { statusCode: status, body } = response;
  if (status === 416 && resumeFrom > 0) return body.dump();
  if (status !== 200 && status !== 206) return refuse(response, job.url);
  let received = status === 206 ? resumeFrom : 0;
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
