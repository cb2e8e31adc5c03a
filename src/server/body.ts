import { messageOf } from "../base/errors.js";
import { decodeText } from "../base/text.js";
import { ApiError } from "./errors.js";

const MAX_BYTES = 16 * 2 ** 20;
const MAX_DEPTH = 128;

function tooDeep(value: unknown, depth: number): boolean {
  if (typeof value !== "object" || value === null) return false;
  return depth === MAX_DEPTH || Object.values(value).some((each) => tooDeep(each, depth + 1));
}

/** A request's JSON, whatever its declared type: curl calls it a form, and PowerShell may send UTF-16. */
export async function readJson(request: Request): Promise<unknown> {
  const tooLarge = (): never => {
    throw new ApiError(413, "request_too_large", "The body is larger than 16 MiB.");
  };
  if (Number(request.headers.get("content-length")) > MAX_BYTES) tooLarge();
  const chunks: Uint8Array[] = [];
  let bytes = 0;
  for await (const chunk of request.body?.values({ preventCancel: true }) ?? []) {
    chunks.push(chunk);
    bytes += chunk.length;
    if (bytes > MAX_BYTES) tooLarge();
  }
  let value: unknown;
  try {
    value = JSON.parse(decodeText(Buffer.concat(chunks)));
  } catch (error) {
    throw new ApiError(400, "invalid_json", `The body is not JSON: ${messageOf(error)}.`);
  }
  if (tooDeep(value, 0)) throw new ApiError(400, "invalid_json", `The body nests more than ${MAX_DEPTH} levels deep.`);
  return value;
}
