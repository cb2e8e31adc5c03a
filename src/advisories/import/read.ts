import { parseAllDocuments } from "yaml";
import { decoderFor, decodeText, NOT_TEXT } from "../../base/text.js";
import { jsonFormatOf } from "../findings/formats.js";
import { layoutOf } from "../findings/table.js";
import { listAt } from "../findings/values.js";
import { type FeedItem, itemsIn, UNKNOWN } from "../formats/items.js";
import { tableIn, tableItems } from "./csv.js";
import { isJsonLines, jsonLineItems, parsed, slicesOf, streamedItems } from "./json.js";
import { LIMITS, MIB } from "./limits.js";
import type { Content } from "./unpack.js";

const REPORT_GIVEN =
  "it is a report or an SBOM, not a feed; import it under Findings, or with `cofferdam findings import`";
/** How a report starts, for one too large to parse whole. */
const REPORT_KEY = /"(bomFormat|spdxVersion|SchemaVersion|auditReportVersion)"\s*:/;

/** An empty list could be either a report or a feed, so it does not count as a report. */
const isReportValue = (value: unknown): boolean => listAt(value).length > 0 && !!jsonFormatOf(value);

async function* decoded(head: Buffer, all: AsyncIterable<Buffer>): AsyncIterable<string> {
  const decoder = decoderFor(head);
  for await (const chunk of all) yield decoder.decode(chunk, { stream: true });
}

function* yamlItems(text: string): Iterable<FeedItem> {
  // Every scalar stays text, or the version 1.10 would become the number 1.1.
  for (const document of parseAllDocuments(text, { schema: "failsafe", customTags: ["null"], uniqueKeys: false })) {
    const [error] = document.errors;
    const value: unknown = error ? undefined : document.toJS();
    if (error) yield { kind: "problem", reason: `it is not valid YAML (${error.message.split(":\n", 1)[0]})` };
    else if (value) yield* itemsIn(value);
  }
}

/** Tells the format by the content, and reads it. Throws where the rest of the file cannot be read. */
export function itemsOf({ head, all }: Content): Iterable<FeedItem> | AsyncIterable<FeedItem> {
  const start = decodeText(head);
  if (start.slice(0, 4).includes("\0")) throw new Error(NOT_TEXT);
  const texts = all ? decoded(head, all) : slicesOf(start);
  const first = /\S/.exec(start)?.[0];
  if (first === "{" || first === "[") {
    const whole = all ? undefined : parsed(start);
    const isReport = whole && "value" in whole ? isReportValue(whole.value) : REPORT_KEY.test(start.slice(0, 2000));
    if (isReport) throw new Error(REPORT_GIVEN);
    if (whole && "value" in whole) return itemsIn(whole.value);
    return first === "{" && isJsonLines(start) ? jsonLineItems(texts) : streamedItems(texts);
  }
  if (!first && !all) throw new Error("it is empty");
  const table = tableIn(start);
  if (table) return tableItems(texts, table);
  if (!/^(- | {2})?["']?id["']?:\s/m.test(start)) throw new Error(layoutOf(start) ? REPORT_GIVEN : UNKNOWN);
  if (head.length > LIMITS.yaml)
    throw new Error(`it is YAML of more than ${LIMITS.yaml / MIB} MiB; convert it to JSON`);
  return yamlItems(start.replace(/\r\n?/g, "\n"));
}
