import { z } from "zod";
import { messageOf } from "../base/errors.js";
import { decodeText } from "../base/text.js";

export interface ScannerResult {
  rule: string;
  file: string;
  line: number | null;
  message: string;
}

/** A scanner's results on the unpatched source, and on the patched one. */
export interface Scan {
  before: ScannerResult[];
  after: ScannerResult[];
}

const artifact = z.object({ uri: z.string().nullish(), index: z.number().nullish() });
const resultSchema = z.object({
  ruleId: z.string().nullish(),
  ruleIndex: z.number().nullish(),
  rule: z.object({ id: z.string().nullish(), index: z.number().nullish() }).nullish(),
  kind: z.string().nullish(),
  baselineState: z.string().nullish(),
  message: z.object({ text: z.string().nullish(), id: z.string().nullish() }).nullish(),
  locations: z
    .array(
      z.object({
        physicalLocation: z
          .object({
            artifactLocation: artifact.nullish(),
            region: z.object({ startLine: z.number().nullish() }).nullish(),
          })
          .nullish(),
      }),
    )
    .nullish(),
});
const logSchema = z.object({
  runs: z.array(
    z.object({
      tool: z
        .object({ driver: z.object({ rules: z.array(z.object({ id: z.string() })).nullish() }).nullish() })
        .nullish(),
      artifacts: z.array(z.object({ location: artifact.nullish() })).nullish(),
      results: z.array(resultSchema).nullish(),
    }),
  ),
});

function pathOf(uri: string): string {
  const decoded = uri.replace(/(%[0-9a-f]{2})+/gi, (escapes) =>
    Buffer.from(escapes.replaceAll("%", ""), "hex").toString(),
  );
  return decoded.replace(/^(file:\/*|\/)src\/|^\.\//, "");
}

/** The problems in a SARIF 2.1 log. Lines that a tool prints around the JSON are passed over. */
export function parseSarif(bytes: Buffer): ScannerResult[] {
  const text = decodeText(bytes);
  let json: unknown;
  try {
    json = JSON.parse(text.slice(Math.max(0, text.search(/^[ \t]*\{/m)), text.lastIndexOf("}") + 1));
  } catch (error) {
    throw new Error(`it is not JSON (${messageOf(error)})`);
  }
  const log = logSchema.safeParse(json);
  if (!log.success) throw new Error(`it is not SARIF 2.1 (at ${log.error.issues[0]?.path.join(".") || "the top"})`);
  return log.data.runs.flatMap(({ tool, artifacts, results }) =>
    (results ?? [])
      .filter(
        ({ kind, baselineState }) =>
          !["pass", "notApplicable", "informational"].includes(kind ?? "") && baselineState !== "absent",
      )
      .map(({ ruleId, ruleIndex, rule, message, locations }) => {
        const { artifactLocation: place, region } = locations?.[0]?.physicalLocation ?? {};
        return {
          rule: ruleId ?? rule?.id ?? tool?.driver?.rules?.[ruleIndex ?? rule?.index ?? -1]?.id ?? "(no rule)",
          file: pathOf(place?.uri ?? artifacts?.[place?.index ?? -1]?.location?.uri ?? ""),
          line: region?.startLine ?? null,
          message: (message?.text ?? message?.id ?? "").slice(0, 300),
        };
      }),
  );
}

/** The results of `after` that `before` lacks. Lines move under a patch, so they are not compared. */
export function addedResults(before: ScannerResult[], after: ScannerResult[]): ScannerResult[] {
  const keyOf = ({ rule, file, message }: ScannerResult): string =>
    JSON.stringify([rule, file, message.replace(/\d+/g, "0")]);
  const left = new Map<string, number>();
  for (const result of before) left.set(keyOf(result), (left.get(keyOf(result)) ?? 0) + 1);
  return after.filter((result) => {
    const times = left.get(keyOf(result)) ?? 0;
    left.set(keyOf(result), times - 1);
    return times <= 0;
  });
}

/** A SARIF 2.1 log in which `baselineState` says what the patch did to each result. */
export function writeSarif({ before, after }: Scan): object {
  const added = new Set(addedResults(before, after));
  const written = ({ rule, file, line, message }: ScannerResult, baselineState: string): object => {
    const artifactLocation = { uri: file.split("/").map(encodeURIComponent).join("/") };
    const locations = [{ physicalLocation: { artifactLocation, ...(line ? { region: { startLine: line } } : {}) } }];
    return { ruleId: rule, message: { text: message }, baselineState, locations };
  };
  const results = [
    ...after.map((each) => written(each, added.has(each) ? "new" : "unchanged")),
    ...addedResults(after, before).map((each) => written(each, "absent")),
  ];
  return { version: "2.1.0", runs: [{ tool: { driver: { name: "the task's scanner" } }, results }] };
}
