import { randomUUID } from "node:crypto";
import { mkdir, open, rm } from "node:fs/promises";
import { join } from "node:path";
import { requireSpace } from "../base/files.js";
import { ApiError } from "./errors.js";

const MAX_BYTES = 2 * 2 ** 30;

/** Writes a request's body to a file that lasts while `use` runs. */
export async function withUpload<T>(request: Request, folder: string, use: (path: string) => Promise<T>): Promise<T> {
  const tooLarge = new ApiError(
    413,
    "request_too_large",
    "The file is larger than 2 GiB. Split it, or import it on the command line.",
  );
  const stated = Number(request.headers.get("content-length") ?? 0);
  if (stated > MAX_BYTES) throw tooLarge;
  if (request.headers.get("content-type")?.startsWith("multipart/"))
    throw new ApiError(
      415,
      "unsupported_media_type",
      "Send the file itself as the body, as `curl --data-binary @FILE` does, and not in a form.",
    );
  await mkdir(folder, { recursive: true });
  await requireSpace(folder, stated, "The upload");
  const path = join(folder, randomUUID());
  const file = await open(path, "wx", 0o600);
  try {
    let bytes = 0;
    for await (const chunk of request.body?.values({ preventCancel: true }) ?? []) {
      bytes += chunk.length;
      if (bytes > MAX_BYTES) throw tooLarge;
      await file.appendFile(chunk);
    }
    if (bytes === 0) throw new ApiError(400, "invalid_value", "The file is empty.");
    return await use(path);
  } finally {
    await file.close();
    await rm(path, { force: true });
  }
}
