import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { findProgram, runProgram } from "../../dist/base/programs.js";

const LIBRARIES = ["transformers", "sentencepiece", "peft"];

/** A Python with a trainer's libraries: COFFERDAM_PYTHON, or else one in the tests' home. */
export async function trainersPython(home) {
  if (process.env.COFFERDAM_PYTHON) return process.env.COFFERDAM_PYTHON;
  const prefix = join(home, "python");
  const python = join(home, "python/bin/python");
  if (existsSync(join(prefix, "bin/transformers"))) return python;
  // conda-forge has a PyTorch without CUDA, at a tenth of the size.
  if (findProgram("micromamba"))
    await runProgram([
      "micromamba",
      "create",
      "-yq",
      "--no-pyc",
      "-p",
      prefix,
      "-c",
      "conda-forge",
      "python=3.12",
      "pytorch-cpu",
      ...LIBRARIES,
    ]);
  else {
    await runProgram(["python3", "-m", "venv", prefix]);
    await runProgram([python, "-m", "pip", "install", "torch", ...LIBRARIES]);
  }
  return python;
}

/** An environment in `home` that shares that Python's libraries, and has these too. Each list is one `pip install`. */
export async function pythonWith(home, name, ...installs) {
  const base = await trainersPython(home);
  const prefix = join(home, `python-${name}`);
  const python = join(prefix, "bin/python");
  const librariesOf = async (program) =>
    (await runProgram([program, "-c", "import sysconfig; print(sysconfig.get_path('purelib'))"])).trim();
  await runProgram([base, "-m", "venv", prefix]);
  writeFileSync(join(await librariesOf(python), "shared.pth"), await librariesOf(base));
  for (const packages of installs) await runProgram([python, "-m", "pip", "install", "--no-compile", ...packages]);
  return python;
}
