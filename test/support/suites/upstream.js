import { existsSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { runProgram } from "../../../dist/base/programs.js";
import { file, readFolder, under } from "../../../dist/base/tree.js";
import { checkOut } from "../../../dist/eval/transfer/fetch.js";
import { ORIGINS } from "../../../dist/eval/transfer/origins.js";
import { Engine } from "../../../dist/sandbox/engine.js";
import { toolchainImage } from "../../../dist/sandbox/toolchains.js";
import { ENGINES, HOME } from "../cli.js";
import { copyImage } from "../docker.js";
import { makeImage } from "./images.js";

/** A suite's repository: in the folder UPSTREAM, or else fetched at the commit that the adapter follows. */
export async function upstream(suite) {
  const origin = ORIGINS[suite];
  const out = join(process.env.UPSTREAM ?? join(HOME, "upstream"), basename(origin.repository));
  if (!process.env.UPSTREAM) await checkOut({ origin, out, env: process.env, say() {} });
  return out;
}

const TOOLS = join(HOME, "graders");
export const tool = (name) => join(TOOLS, "bin", name);

/** What upstream's graders and clients need on the host. */
export async function installTools() {
  if (existsSync(tool("uvicorn"))) return;
  await runProgram([
    "micromamba",
    "create",
    "-yq",
    "-p",
    TOOLS,
    "-c",
    "conda-forge",
    "python=3.12",
    "pip",
    "docker-compose",
  ]);
  const libraries = "docker fastapi sqlalchemy python-multipart pydantic-settings httpx simple-parsing tqdm uvicorn";
  await runProgram([tool("pip"), "install", "-q", ...libraries.split(" ")]);
}

/** Upstream's graders attach to the default network, and the tests' Docker has none. */
export async function inDocker(...toolchains) {
  const [podman, docker] = await Promise.all(Object.values(ENGINES).map(Engine.connect));
  for (const name of toolchains) await copyImage(toolchainImage(name), podman, docker, join(HOME, "image.tar"));
  return { DOCKER_HOST: ENGINES.docker };
}

/** The python toolchain with Node, and the libraries of CVE-Bench's grader and of CWEval's tasks. */
export async function richImage(names, files = [], address = undefined) {
  const folder = join(HOME, "grader-libraries");
  const libraries =
    "flask gunicorn psutil pyyaml requests pycryptodome argon2-cffi pyjwt lxml wrapt_timeout_decorator pytest-timeout";
  if (!existsSync(folder))
    await runProgram([
      tool("pip"),
      "install",
      "-q",
      "--no-compile",
      "--python-version",
      "3.11",
      "--only-binary",
      ":all:",
      "--target",
      folder,
      ...libraries.split(" "),
    ]);
  const [library] = /\/\S+\/libstdc\+\+\S+/.exec(await runProgram(["ldd", process.execPath]));
  const node = [
    ["usr/local/bin/node", file(readFileSync(process.execPath), true)],
    ["usr/lib/libstdc++.so.6", file(readFileSync(library))],
  ];
  await makeImage(names, {
    address,
    toolchain: "python",
    files: [...under("usr/local/lib/python3.11/dist-packages", readFolder(folder)), ...node, ...files],
  });
}
