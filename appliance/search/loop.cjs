// Loaded before a Node program. It holds the probes' counts, and can run the program once for each input.
const { appendFileSync, fstatSync, openSync, readFileSync, readSync, writeSync } = require("node:fs");
const Module = require("node:module");
const { pathToFileURL } = require("node:url");
const { compileFunction } = require("node:vm");

const GO = 198;
const DONE = 199;
const MOST_RECORDS = 2000;
const MOST_BYTES = 16384;

function openHits() {
  try {
    const file = openSync("/dev/shm/cofferdam-hits", "r+");
    return { file, counts: new Uint32Array(fstatSync(file).size / 4) };
  } catch {
    return { counts: new Uint32Array(0) };
  }
}

function recorderFor(wanted) {
  const recorded = new Map();
  return (slot, ...values) => {
    recorded.set(slot, (recorded.get(slot) ?? 0) + 1);
    if ((wanted !== "all" && !wanted.includes(`,${slot},`)) || recorded.get(slot) > MOST_RECORDS) return;
    for (const [place, value] of values.entries()) {
      if ((typeof value === "string" || Buffer.isBuffer(value)) && value.length <= MOST_BYTES)
        appendFileSync("/tmp/cofferdam-record", `${slot} ${place} ${Buffer.from(value).toString("hex")}\n`);
    }
  };
}

const { file, counts } = openHits();
const record = process.env.COFFERDAM_RECORD && recorderFor(process.env.COFFERDAM_RECORD);
Object.defineProperty(globalThis, "cofferdamProbes", { value: { counts, record } });

function report() {
  if (file === undefined) return;
  writeSync(file, counts, 0, counts.byteLength, 0);
  counts.fill(0);
}

/** Returns a function that undoes what an input has written to the built-in types. */
function builtInsAsNow() {
  const { defineProperty, deleteProperty, getOwnPropertyDescriptor, ownKeys } = Reflect;
  const types = [Object, Function, Array, String, Number, Boolean, RegExp, Error];
  const methods = [Object.prototype.toString, Object.prototype.valueOf, Object.prototype.hasOwnProperty];
  const saved = [...types, ...types.map((type) => type.prototype), ...methods].map((object) => ({
    object,
    properties: new Map(
      ownKeys(object).map((key) => [key, { __proto__: null, ...getOwnPropertyDescriptor(object, key) }]),
    ),
  }));
  return () => {
    for (const { object, properties } of saved) {
      for (const key of ownKeys(object)) {
        const before = properties.get(key);
        if (!before) deleteProperty(object, key);
        else if (before.writable && !Object.is(object[key], before.value)) defineProperty(object, key, before);
      }
    }
  };
}

/** Returns a function that runs the main script again. The modules that it loads stay loaded. */
function scriptRunner() {
  const path = Module._resolveFilename(process.argv[1], null, true);
  let runs = 0;
  let compiled;
  let requireOfScript;
  return () => {
    const { mainModule } = process;
    if (path.endsWith(".mjs") || !mainModule) return void import(`${pathToFileURL(path)}?${runs++}`);
    compiled ??= compileFunction(
      readFileSync(path, "utf8"),
      ["exports", "require", "module", "__filename", "__dirname"],
      { filename: path },
    );
    requireOfScript ??= cachingRequire(path, mainModule);
    compiled.call(mainModule.exports, mainModule.exports, requireOfScript, mainModule, path, mainModule.path);
  };
}

/** Resolving a name again asks the file system, which takes longer than most inputs. */
function cachingRequire(path, main) {
  const real = Module.createRequire(path);
  const loaded = new Map();
  const load = (name) => {
    if (!loaded.has(name)) loaded.set(name, real(name));
    return loaded.get(name);
  };
  return Object.assign(load, real, { main });
}

function loop() {
  delete process.env.COFFERDAM_LOOP;
  const EXIT = Symbol("exit");
  const restoreBuiltIns = builtInsAsNow();
  const runScript = scriptRunner();
  const message = Buffer.alloc(4);
  let exitStatus;

  // A script may catch what `process.exit` throws here, and must not be heard after that.
  for (const [stream, descriptor] of [
    [process.stdout, 1],
    [process.stderr, 2],
  ]) {
    stream.write = (chunk, encoding, done = encoding) => {
      if (exitStatus === undefined)
        writeSync(descriptor, Buffer.from(chunk, typeof encoding === "string" ? encoding : "utf8"));
      if (typeof done === "function") process.nextTick(done);
      return true;
    };
  }
  process.exit = (status = process.exitCode) => {
    exitStatus ??= Number(status ?? 0);
    throw EXIT;
  };
  const fail = (error) => {
    restoreBuiltIns();
    if (error !== EXIT) console.error(error);
    exitStatus ??= 1;
  };
  process.on("uncaughtException", fail);
  process.on("beforeExit", () => {
    restoreBuiltIns();
    report();
    message[1] = exitStatus ?? process.exitCode ?? 0;
    writeSync(DONE, message);
    if (readSync(GO, Buffer.alloc(1)) === 0) process.reallyExit(0);
    exitStatus = undefined;
    process.exitCode = undefined;
    setImmediate(runScript);
  });
}

process.on("exit", report);
if (process.env.COFFERDAM_LOOP && process.argv[1] && !process.execArgv.some((each) => /^(-[ep]|--eval)/.test(each)))
  loop();
