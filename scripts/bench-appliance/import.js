// Measures the import and the search of advisories.
import { execFile } from "node:child_process";
import { closeSync, mkdirSync, openSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { crc32, deflateRawSync } from "node:zlib";
import { Advisories } from "../../dist/advisories/advisories.js";
import { unpack } from "../../dist/advisories/import/unpack.js";
import { importAdvisories } from "../../dist/advisories/import.js";

const BARS = { megabytes: 512, slowdown: 5, growth: 12, searchMs: 100 };
const ECOSYSTEMS = ["npm", "PyPI", "Go", "Maven", "Debian:12", "crates.io"];
const COMMON =
  `the a to in of and is vulnerability an that allows attacker via remote this before version with could code
  service denial crafted arbitrary user file execute buffer overflow memory when function issue request injection`.split(
    /\s+/,
  );
const SYLLABLES = [..."bdfgklmnprstvz"].flatMap((consonant) => [..."aeiou"].map((vowel) => consonant + vowel));

/** @type {(seed: number) => (below: number) => number} */
function seeded(seed) {
  let state = Math.imul(seed + 1, 0x9e3779b1);
  return (below) => {
    state = (state + 0x6d2b79f5) | 0;
    const mixed = Math.imul(state ^ (state >>> 15), state | 1);
    return Math.floor(((Math.imul(mixed ^ (mixed >>> 13), 0x85ebca6b) >>> 0) / 2 ** 32) * below);
  };
}

/** @type {(rank: number) => string} */
const coined = (rank) => (rank < 70 ? "" : coined(Math.floor(rank / 70))) + SYLLABLES[rank % 70];

/**
 * A record of about 2 KB, the same for each index, with a CVE of its own. Words follow Zipf's law over 200,000.
 * @param {number} index
 */
export function syntheticAdvisory(index) {
  const random = seeded(index);
  /** @type {(size: number) => number} */
  const zipf = (size) => Math.floor(size ** (random(1e9) / 1e9)) - 1;
  /** @type {(length: number) => string} */
  const words = (length) =>
    Array.from({ length }, () => zipf(200_000))
      .map((rank) => COMMON[rank] ?? coined(rank))
      .join(" ");
  /** @type {(letters: string, length?: number) => string} */
  const pick = (letters, length = 1) => Array.from({ length }, () => letters[random(letters.length)]).join("");
  const id = `GHSA-${[0, 1, 2].map(() => pick("23456789cfghjmpqrvwx", 4)).join("-")}`;
  const cve = `CVE-${2000 + random(26)}-${1000 + index}`;
  const date = new Date(Date.UTC(2020, 0, 1 + random(2000))).toISOString();
  const affected = Array.from({ length: 1 + zipf(4) }, () => {
    const owner = zipf(50_000);
    const major = random(9);
    const minor = 1 + random(30);
    return {
      package: { ecosystem: ECOSYSTEMS[owner % ECOSYSTEMS.length] ?? "", name: `${coined(owner + 70)}-lib` },
      ranges: [{ type: "ECOSYSTEM", events: [{ introduced: `${major}.0.0` }, { fixed: `${major}.${minor}.0` }] }],
      versions: Array.from({ length: minor }, (_, at) => `${major}.${at}.0`),
    };
  });
  const repository = `https://code.example/${affected[0]?.package.name}`;
  const access = `AV:${pick("NALP")}/AC:${pick("LH")}/PR:${pick("NLH")}/UI:${pick("NR")}/S:${pick("UC")}`;
  return {
    schema_version: "1.6.0",
    id,
    aliases: [cve],
    published: date,
    modified: date,
    summary: words(5 + random(8)),
    details: words(30 + random(160)),
    severity: [{ type: "CVSS_V3", score: `CVSS:3.1/${access}/C:${pick("NLH")}/I:${pick("NLH")}/A:${pick("LH")}` }],
    affected,
    references: [
      { type: "ADVISORY", url: `https://advisories.example/${cve}` },
      { type: "FIX", url: `${repository}/commit/${pick("0123456789abcdef", 40)}` },
      ...Array.from({ length: random(5) }, () => ({ type: "WEB", url: `${repository}/issues/${random(9000)}` })),
    ],
    database_specific: { cwe_ids: [`CWE-${20 + zipf(900)}`], github_reviewed: true },
  };
}

/** @type {(...fields: [bytes: number, value: number][]) => Buffer} */
function packed(...fields) {
  return Buffer.concat(
    fields.map(([bytes, value]) => {
      const field = Buffer.alloc(bytes);
      field.writeUIntLE(value, 0, Math.min(bytes, 6));
      return field;
    }),
  );
}

/**
 * Writes a zip like osv.dev's all.zip. Past 65,535 entries that takes Zip64, which fflate does not write.
 * @type {(path: string, records: number) => void}
 */
export function writeSyntheticZip(path, records) {
  const file = openSync(path, "w");
  const entries = [];
  let offset = 0;
  for (let index = 0; index < records; index++) {
    const record = syntheticAdvisory(index);
    const name = Buffer.from(`${record.id}.json`);
    const plain = Buffer.from(JSON.stringify(record));
    const data = deflateRawSync(plain);
    const sizes = packed([4, crc32(plain)], [4, data.length], [4, plain.length], [2, name.length], [2, 0]);
    const header = Buffer.concat([packed([2, 20], [2, 0], [2, 8], [2, 0], [2, 33]), sizes]);
    const local = Buffer.concat([packed([4, 0x04034b50]), header, name, data]);
    entries.push(
      Buffer.concat([packed([4, 0x02014b50], [2, 20]), header, packed([10, 0], [4, offset]), name]).toString("latin1"),
    );
    writeFileSync(file, local);
    offset += local.length;
  }
  const directory = Buffer.from(entries.join(""), "latin1");
  const size = directory.length;
  const end = [
    packed([4, 0x06064b50], [8, 44], [2, 45], [2, 45], [8, 0], [8, records], [8, records], [8, size], [8, offset]),
    packed([4, 0x07064b50], [4, 0], [8, offset + size], [4, 1]),
    packed([4, 0x06054b50], [4, 0], [2, 0xffff], [2, 0xffff], [4, size], [4, offset], [2, 0]),
  ];
  writeFileSync(file, Buffer.concat([directory, ...end]));
  closeSync(file);
}

/** @typedef {{ records: number, seconds: number, cpu: number, megabytes: number }} Cost */

/** @type {(work: string, zip: string, home: string) => Promise<Cost>} */
async function measure(work, zip, home) {
  const started = performance.now();
  const used = process.cpuUsage();
  let records = 0;
  if (work === "import") {
    const advisories = new Advisories(home);
    records = (await importAdvisories(advisories, [{ path: zip, name: zip }])).imported;
    advisories.close();
  } else {
    for await (const file of unpack(zip, zip, home))
      if ("head" in file && JSON.parse(file.head.toString()).id) records++;
  }
  const { user, system } = process.cpuUsage(used);
  const megabytes = (process.resourceUsage().maxRSS * 1024) / 1e6;
  return { records, seconds: (performance.now() - started) / 1000, cpu: (user + system) / 1e6, megabytes };
}

/** @type {(work: "read" | "import", zip: string, home: string) => Promise<Cost>} */
async function inChild(work, zip, home) {
  mkdirSync(home, { recursive: true });
  const { stdout } = await promisify(execFile)(process.execPath, [import.meta.filename, work, zip, home]);
  return JSON.parse(stdout);
}

/** @type {(home: string, records: number) => [kind: string, ms: number][]} */
export function searchTimes(home, records) {
  const random = seeded(-2);
  const any = () => syntheticAdvisory(random(records));
  const common = () => COMMON[random(COMMON.length)] ?? "";
  const queries = {
    "a common word": common,
    "three common words": () => `${common()} ${common()} ${common()}`,
    "a rare word": () => coined(100 + random(20_000)),
    "a package": () => any().affected[0]?.package.name ?? "",
    "an id": () => (random(2) ? any().id : (any().aliases[0] ?? "")),
    "the start of an id": () => (random(2) ? any().id : (any().aliases[0] ?? "")).slice(0, 5 + random(5)),
    "no text": () => "",
  };
  const advisories = new Advisories(home);
  try {
    return Object.entries(queries).map(([kind, next]) => {
      const times = Array.from({ length: 60 }, next).map((query) => {
        const started = performance.now();
        const found = advisories.search(query, { limit: 50, offset: 0 });
        if (found.advisories.length === 0 && kind !== "a rare word") throw new Error(`Nothing was found for ${query}.`);
        return performance.now() - started;
      });
      return [kind, times.sort((a, b) => a - b)[Math.ceil(times.length * 0.95) - 1] ?? Number.NaN];
    });
  } finally {
    advisories.close();
  }
}

/**
 * Leaves the advisories in `home`, which must hold none before.
 * @type {(home: string, scratch: string, records?: number) => Promise<import("../bench/report.js").Outcome>}
 */
export async function benchImport(home, scratch, records = 300_000) {
  const smallZip = join(scratch, "tenth.zip");
  const zip = join(scratch, "all.zip");
  const tenth = Math.round(records / 10);
  writeSyntheticZip(smallZip, tenth);
  writeSyntheticZip(zip, records);
  const small = await inChild("import", smallZip, join(scratch, "tenth"));
  const read = await inChild("read", zip, scratch);
  const full = await inChild("import", zip, home);
  if (small.records !== tenth || read.records !== records || full.records !== records) {
    throw new Error(`Of ${records} records, ${read.records} were read and ${full.records} imported.`);
  }
  /** @type {(cost: Cost) => string} */
  const time = ({ seconds, cpu }) => `${seconds.toFixed(1)} s (${cpu.toFixed(1)} s of CPU)`;
  /** @type {(readonly [name: string, value: number, bar: number])[]} */
  const barred = [
    ["peak memory of the import, MB", full.megabytes, BARS.megabytes],
    ["time to import over time to read and parse", full.seconds / read.seconds, BARS.slowdown],
    ["time for ten times the input", full.seconds / small.seconds, BARS.growth],
    ...searchTimes(home, records).map(
      ([kind, ms]) => /** @type {const} */ ([`search for ${kind}, p95 ms`, ms, BARS.searchMs]),
    ),
  ];
  return {
    table: [
      ["measure", "result", "at most"],
      [`import ${tenth} advisories`, time(small), ""],
      [`import ${records} advisories`, time(full), ""],
      ["only read and parse them", time(read), ""],
      ["database, MB", Math.round(statSync(join(home, "advisories.db")).size / 1e6), ""],
      ...barred.map(([name, value, bar]) => [name, value.toFixed(1), bar]),
    ],
    misses: barred.filter(([, value, bar]) => !(value <= bar)).map(([name, , bar]) => `${name} is above ${bar}`),
  };
}

if (process.argv[1] === import.meta.filename) {
  const [work = "", zip = "", home = ""] = process.argv.slice(2);
  console.log(JSON.stringify(await measure(work, zip, home)));
}
