import { readGovulncheck, readNpmAudit, readPipAudit } from "./audits.js";
import { readCycloneDx } from "./cyclonedx.js";
import { readNessus, readQualysAssets, readQualysScan } from "./hosts.js";
import { readDependencyCheck, readDependencyTrack, readGitLab, readSnyk } from "./platforms.js";
import type { ReportBuilder } from "./report.js";
import { readSarif } from "./sarif.js";
import { readGrype, readOsvScanner, readTrivy } from "./scanners.js";
import { readSpdx, readSpdx3 } from "./spdx.js";
import { at, listAt, textAt, textsIn, valuesAt } from "./values.js";

export interface ReportFormat {
  name: string;
  read(value: unknown, out: ReportBuilder): void;
}

const has = (value: unknown, ...keys: string[]): boolean => keys.every((key) => at(value, key) !== undefined);
const isListOf = (value: unknown, key: string): boolean =>
  value === null || (Array.isArray(value) && value.every((item) => has(item, key)));
const someHas = (value: unknown, ...keys: string[]): boolean => listAt(value).some((item) => has(item, ...keys));

const isEmptyListAlone = (value: unknown, key: string): boolean =>
  valuesAt(value).length === 1 && Array.isArray(at(value, key)) && listAt(value, key).length === 0;

const JSON_FORMATS: [name: string, fits: (value: unknown) => boolean, read: ReportFormat["read"]][] = [
  ["cyclonedx", (it) => textAt(it, "bomFormat") === "CycloneDX", readCycloneDx],
  ["spdx", (it) => textAt(it, "spdxVersion")?.startsWith("SPDX-2") === true, readSpdx],
  ["spdx", (it) => has(it, "@graph") && textsIn(listAt(it, "@context")).some((url) => url.includes("spdx")), readSpdx3],
  [
    "sarif",
    (it) => isListOf(at(it, "runs"), "results") || (has(it, "version") && isListOf(at(it, "runs"), "tool")),
    readSarif,
  ],
  [
    "trivy",
    (it) => has(it, "SchemaVersion") && ["ArtifactName", "ArtifactType", "Results"].some((key) => has(it, key)),
    readTrivy,
  ],
  ["trivy", (it) => has(it, "ClusterName") || isListOf(at(it, "Results") ?? it, "Target"), readTrivy],
  [
    "grype",
    (it) => Array.isArray(at(it, "matches")) && (has(it, "descriptor") || isListOf(at(it, "matches"), "artifact")),
    readGrype,
  ],
  ["osv-scanner", (it) => isListOf(at(it, "results"), "packages") && !has(it, "errors"), readOsvScanner],
  ["npm-audit", (it) => has(it, "auditReportVersion") || has(it, "advisories", "metadata"), readNpmAudit],
  [
    "pip-audit",
    (it) =>
      has(it, "dependencies", "fixes") ||
      isEmptyListAlone(it, "dependencies") ||
      someHas(at(it, "dependencies") ?? it, "name", "vulns"),
    readPipAudit,
  ],
  [
    "govulncheck",
    (it) => listAt(it).some((message) => has(at(message, "config"), "protocol_version")),
    readGovulncheck,
  ],
  ["snyk", (it) => someHas(it, "ok", "vulnerabilities"), readSnyk],
  [
    "gitlab",
    (it) =>
      has(it, "version", "vulnerabilities") &&
      (has(it, "scan") || has(it, "remediations") || someHas(at(it, "vulnerabilities"), "identifiers", "location")),
    readGitLab,
  ],
  [
    "dependency-track",
    (it) => textAt(it, "meta", "application") === "Dependency-Track" || someHas(it, "component", "vulnerability"),
    readDependencyTrack,
  ],
  ["dependency-check", (it) => has(it, "reportSchema", "dependencies"), readDependencyCheck],
];

export function jsonFormatOf(value: unknown): ReportFormat | undefined {
  const found = JSON_FORMATS.find(([, fits]) => fits(value));
  return found && { name: found[0], read: found[2] };
}

/** By the name of the root element. */
export const XML_FORMATS = new Map<string, ReportFormat>([
  ["bom", { name: "cyclonedx", read: readCycloneDx }],
  ["analysis", { name: "dependency-check", read: readDependencyCheck }],
  ["NessusClientData_v2", { name: "nessus", read: readNessus }],
  ["ASSET_DATA_REPORT", { name: "qualys", read: readQualysAssets }],
  ["SCAN", { name: "qualys", read: readQualysScan }],
]);

/** All that those formats' readers use. */
export const XML_ATTRIBUTES = [
  "bom-ref",
  "ref",
  "name",
  "type",
  "severity",
  "pluginID",
  "pluginName",
  "number",
  "value",
];
