import type { ProjectFiles } from "../project-files.js";
import { C } from "./index.js";

export interface Compiler {
  c: string;
  cxx: string;
  flags: string;
}

export const SANITIZING_CLANG: Compiler = { c: "clang", cxx: "clang++", flags: "-g -fsanitize=address" };
export const GCC: Compiler = { c: "gcc", cxx: "g++", flags: "-g" };

export interface CBuild {
  system: "CMake" | "Autotools" | "Make";
  build: string;
  /** Absent where the makefile has no target for tests. */
  test?: string;
}

function cmake(files: ProjectFiles, { c, cxx, flags }: Compiler, report: string): CBuild | undefined {
  if (!files.has("CMakeLists.txt")) return undefined;
  const options = `-DCMAKE_C_COMPILER=${c} -DCMAKE_CXX_COMPILER=${cxx} -DCMAKE_C_FLAGS="${flags}" -DCMAKE_CXX_FLAGS="${flags}"`;
  return {
    system: "CMake",
    build: `cmake -B build ${options} -DCMAKE_EXE_LINKER_FLAGS=-no-pie -DBUILD_SHARED_LIBS=OFF && cmake --build build -j4`,
    test: `ctest --test-dir build --output-junit ${report}`,
  };
}

function autotools(files: ProjectFiles, { c, cxx, flags }: Compiler): CBuild | undefined {
  if (!["configure", "configure.ac", "configure.in"].some((name) => files.has(name))) return undefined;
  const generate = files.has("configure") ? "" : "autoreconf -fi && ";
  const configure = `sh configure CC=${c} CXX=${cxx} CFLAGS="${flags}" CXXFLAGS="${flags}" LDFLAGS=-no-pie --disable-shared`;
  return {
    system: "Autotools",
    build: `{ test -f config.status || { ${generate}${configure}; }; } && make -j4`,
    test: "make check",
  };
}

function make(files: ProjectFiles, { c, cxx, flags }: Compiler): CBuild | undefined {
  const makefile = ["GNUmakefile", "Makefile", "makefile"].find((name) => files.has(name));
  if (!makefile || files.matching(C.code).length === 0) return undefined;
  const target = /^(check|tests?) *:/m.exec(files.text(makefile))?.[1];
  // The flags are passed in CC, so that the makefile's own CFLAGS stay.
  const command = `make CC="${c} ${flags}" CXX="${cxx} ${flags}"`;
  return { system: "Make", build: `${command} -j4`, test: target && `${command} ${target}` };
}

/** `report` is where CTest writes its JUnit file. */
export function recogniseBuild(files: ProjectFiles, compiler: Compiler, report: string): CBuild | undefined {
  return cmake(files, compiler, report) ?? autotools(files, compiler) ?? make(files, compiler);
}
