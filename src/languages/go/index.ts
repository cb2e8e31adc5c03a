import { CACHE_FOLDER, type Language, type RuntimeChoice } from "../language.js";
import type { ProjectFiles } from "../project-files.js";
import { parseGoTest } from "../reports.js";
import { GO_RUNNER } from "./runner.js";

/** The current Go builds code for any earlier one, and an upgrade often raises the `go` line. */
const CURRENT_MINOR = 26;
const TOOLCHAIN_MINOR = 19;

const COMPILED_LIBRARY = "/opt/go-build";
const CGO = "if command -v gcc >/dev/null; then export CGO_ENABLED=1 CC=gcc CXX=g++; else export CGO_ENABLED=0; fi";

/** Compiling the standard library takes longer than most projects do, so a runtime holds its usual parts compiled. */
export const COMPILE_LIBRARY = `${CGO}; GOCACHE=${COMPILED_LIBRARY} GOFLAGS=-buildvcs=false go build testing/internal/testdeps net/http/httptest net/http/httputil encoding/... html/template database/sql os/exec compress/...`;

function runtimeOf(files: ProjectFiles): RuntimeChoice {
  const minor = Number(/^go +1\.(\d+)/m.exec(files.text("go.work") || files.text("go.mod"))?.[1] ?? 0);
  return { programs: [`go-nocgo=1.${Math.max(minor, CURRENT_MINOR)}`], suitsToolchain: minor <= TOOLCHAIN_MINOR };
}

export const GO: Language = {
  name: "go",
  runner: GO_RUNNER,
  code: /(?<!_test)\.go$/,
  runtimeOf,
  environment: [
    `export GOCACHE=${CACHE_FOLDER}/go-build GOPATH=${CACHE_FOLDER}/go GOTOOLCHAIN=local GOFLAGS="-buildvcs=false -modcacherw"`,
    `[ -d "$GOCACHE" ] || cp -rs ${COMPILED_LIBRARY} "$GOCACHE"`,
    CGO,
  ],
  readTests: ({ printed }) => parseGoTest(printed).tests,
};
