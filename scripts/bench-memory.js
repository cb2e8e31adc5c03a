// `npm run bench:memory [-- PATTERN]`: the peak resident memory of `source add` and of a case on sources of 1 GiB, and
// of refusing larger ones. PATTERN picks rows, such as `huge.*zip`. It needs tar, zip, xz, git and 6 GiB of disk.
import { execFileSync, spawnSync } from "node:child_process";
import { createCipheriv } from "node:crypto";
import { appendFileSync, mkdirSync, mkdtempSync, rmSync, truncateSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { report } from "./bench/report.js";

const MIB = 2 ** 20;
const CAP_MB = 512;
const MAIN = join(import.meta.dirname, "../dist/cli/main.js");
/** Each process of a command reports its own peak and its processor time as it exits. */
const PROBE = `process.on("exit", () => {
  const { maxRSS, userCPUTime, systemCPUTime } = process.resourceUsage();
  console.error("\\npeak", maxRSS, userCPUTime + systemCPUTime);
})`;
const ADVISORY = {
  id: "CVE-2099-0001",
  modified: "2024-03-01T00:00:00Z",
  affected: [{ package: { ecosystem: "npm", name: "absent" }, versions: ["1.0.0"] }],
};

/** The commands that pack the folder `project` as FILE. */
const FORMATS = {
  folder: "",
  tar: "tar -cf FILE project",
  "tar.gz": "tar -c project | gzip -1 >FILE",
  "tar.xz": "tar -c project | xz -0 -T2 >FILE",
  zip: "zip -q -1 -r FILE project",
  bundle: `export GIT_DIR=history GIT_WORK_TREE=project && git init -q && git -c core.compression=1 add -A &&
    git -c user.name=bench -c user.email=bench@example.invalid -c gc.auto=0 commit -q -m files &&
    git -c pack.window=0 -c core.compression=1 bundle create -q FILE --all && rm -rf history`,
};

/** The same bytes on every run. */
const noise = createCipheriv("aes-128-ctr", Buffer.alloc(16), Buffer.alloc(16));

/**
 * Lines that compress to about a quarter, as code does.
 * @type {(size: number) => Buffer}
 */
function text(size) {
  const digits = noise.update(Buffer.alloc(Math.ceil(size / 6))).toString("hex");
  return Buffer.from(digits.replace(/.{16}/g, "  total += lookup(table, '$&');\n")).subarray(0, size);
}

/** @type {(path: string, size: number) => void} */
function write(path, size) {
  mkdirSync(dirname(path), { recursive: true });
  for (let left = size; left > 0; left -= MIB) appendFileSync(path, text(Math.min(left, MIB)));
}

/** @type {Record<string, { isRefused: boolean, fill: (root: string) => void }>} */
const SHAPES = {
  "190,000 small files": {
    isRefused: false,
    fill(root) {
      for (let at = 0; at < 190_000; at++) write(join(root, `src/part-${at % 500}/module-${at}.js`), 5640);
    },
  },
  "3 huge files": {
    isRefused: false,
    fill(root) {
      write(join(root, "bundle.js"), 700 * MIB);
      write(join(root, "table.h"), 200 * MIB);
      write(join(root, "table.c"), 123 * MIB);
    },
  },
  "oversized, 1,100 files": {
    isRefused: true,
    fill(root) {
      for (let at = 0; at < 1100; at++) {
        writeFileSync(join(root, `zeros-${at}`), "");
        truncateSync(join(root, `zeros-${at}`), MIB);
      }
    },
  },
};

/** @type {(home: string, args: string[]) => { megabytes: number, seconds: number, cpu: number, json: unknown }} */
function measure(home, args) {
  const started = performance.now();
  const env = {
    ...process.env,
    COFFERDAM_HOME: home,
    NODE_OPTIONS: `--import=data:text/javascript,${encodeURIComponent(PROBE)}`,
  };
  const { stdout, stderr } = spawnSync(process.execPath, [MAIN, ...args, "--json"], { env, encoding: "utf8" });
  const usages = [...stderr.matchAll(/^peak (\d+) (\d+)$/gm)];
  if (usages.length === 0) throw new Error(`${args.join(" ")} died: ${stderr}`);
  return {
    megabytes: Math.max(...usages.map(([, kibibytes]) => (Number(kibibytes) * 1024) / 1e6)),
    seconds: (performance.now() - started) / 1000,
    cpu: usages.reduce((sum, [, , microseconds]) => sum + Number(microseconds) / 1e6, 0),
    json: JSON.parse(stdout),
  };
}

const wanted = new RegExp(process.argv[2] ?? "");
const scratch = mkdtempSync(join(tmpdir(), "cofferdam-bench-"));
const table = [["source", "step", "peak MB", "seconds", "CPU seconds"]];
/** @type {string[]} */
const misses = [];

/** @type {(row: string, step: string, args: string[], expected: RegExp) => void} */
function record(row, step, args, expected) {
  const { megabytes, seconds, cpu, json } = measure(join(scratch, "home"), args);
  const cells = [row, step, megabytes.toFixed(0), seconds.toFixed(1), cpu.toFixed(1)];
  table.push(cells);
  console.error(cells.join("  "));
  if (megabytes >= CAP_MB) misses.push(`${row}: ${step} took ${megabytes.toFixed(0)} MB`);
  if (!expected.test(JSON.stringify(json))) misses.push(`${row}: ${step} gave ${JSON.stringify(json).slice(0, 300)}`);
}

/** @type {(row: string) => void} */
function runCases(row) {
  for (const [at, step] of ["first case", "second case"].entries()) {
    const id = `CVE-2099-000${at + 1}`;
    writeFileSync(join(scratch, "advisory.json"), JSON.stringify({ ...ADVISORY, id }));
    measure(join(scratch, "home"), ["advisory", "import", join(scratch, "advisory.json")]);
    record(row, step, ["case", "submit", id, "--source", "big", "--wait"], /"state":"not_affected"/);
  }
}

try {
  for (const [shape, { isRefused, fill }] of Object.entries(SHAPES)) {
    const formats = Object.entries(FORMATS).filter(([format]) => wanted.test(`${shape}, ${format}`));
    if (formats.length === 0) continue;
    const root = join(scratch, "project");
    mkdirSync(root);
    const manifest = { name: "big", version: "1.0.0", dependencies: { present: "1.0.0" } };
    const packages = { "": manifest, "node_modules/present": { version: "1.0.0" } };
    writeFileSync(join(root, "package.json"), JSON.stringify(manifest));
    writeFileSync(join(root, "package-lock.json"), JSON.stringify({ lockfileVersion: 3, packages }));
    fill(root);
    for (const [format, pack] of formats) {
      const row = `${shape}, ${format}`;
      const path = pack ? join(scratch, `big.${format}`) : root;
      if (pack) execFileSync("sh", ["-c", pack.replace("FILE", `big.${format}`)], { cwd: scratch });
      const add = ["source", "add", path, "--name", "big"];
      if (isRefused) record(row, "refusal", add, /more than 1/);
      else record(row, "source add", add, /"dirHash"/);
      // Every format is stored alike, so one of them shows what a case takes.
      if (!isRefused && !pack) runCases(row);
      if (pack) rmSync(path);
      rmSync(join(scratch, "home"), { recursive: true });
    }
    rmSync(root, { recursive: true });
  }
  report("Memory outside the sandbox", { table, misses });
} finally {
  rmSync(scratch, { recursive: true, force: true });
}
