import { createReadStream } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { Fault } from "../../base/errors.js";
import { hashFile } from "../../base/hash.js";
import type { Engine } from "../../sandbox/engine.js";
import { inside, parsedAt } from "../files.js";
import { SUITE_NAMES } from "../shapes.js";

// What `eval fetch` leaves, for transfer to an offline site: the suite in its upstream layout, and its images beside it.

export const CONTENTS = "cofferdam-suite.json";
export const TASK_LIST = "cofferdam-tasks.txt";
export const IMAGES = "cofferdam-images";

export const contentsSchema = z.object({
  format: z.literal(1),
  suite: z.enum(SUITE_NAMES),
  repository: z.string(),
  commit: z.string(),
  licence: z.string(),
  shippable: z.boolean(),
  tasks: z.array(z.string()),
  /** The SHA-256 of each, by path. */
  files: z.record(z.string(), z.string()),
  images: z.array(z.object({ name: z.string(), id: z.string(), file: z.string() })),
  missing: z.array(z.object({ task: z.string(), reason: z.string() })),
  bytes: z.number(),
});
export type SuiteContents = z.infer<typeof contentsSchema>;

/** Checks every file against its hash, and only then gives the images to the engine. */
export async function loadFetchedSuite(
  folder: string,
  engine: () => Promise<Engine>,
  { signal, say }: { signal: AbortSignal; say(step: string): void },
): Promise<{ contents: SuiteContents; damaged: string[] }> {
  const contents = parsedAt(join(folder, CONTENTS), (text) => contentsSchema.parse(JSON.parse(text)));
  const damaged = contents.images.flatMap(({ file }) => (contents.files[file] ? [] : file));
  for (const [path, hash] of Object.entries(contents.files))
    if ((await hashFile(inside(folder, join(folder, path)), "sha256", signal).catch(() => "")) !== hash)
      damaged.push(path);
  signal.throwIfAborted();
  for (const { name, id, file } of damaged.length > 0 ? [] : contents.images) {
    // A suite must not replace what the verifier runs in.
    if (/(^|\/)cofferdam-/.test(name)) throw new Fault("input_malformed", `A suite may not bring the image ${name}.`);
    say(`loading ${name}`);
    await (await engine()).loadImage(createReadStream(inside(folder, join(folder, file))), id, name);
  }
  return { contents, damaged };
}
