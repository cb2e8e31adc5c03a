// What `throughOneCrossing` expects of each project in test/projects.

const minimist = ["minimist", "1.2.6"];
const MINIMIST_FIX = `--- a/index.js
+++ b/index.js
@@ -1,2 +1,3 @@
 module.exports = function (args, opts) {
+    args = args.filter(function (arg) { return !/__proto__/.test(arg) });
     if (!opts) opts = {};
`;

export const NPM_PROJECTS = {
  npm: {
    flaw: minimist,
    backport: MINIMIST_FIX,
    files: ["package-lock.json", "package.json"],
    moved: /mkdirp from 0\.5\.1 to 0\.5\.2/,
    frozen: /npm ci;/,
  },
  pnpm: {
    flaw: minimist,
    backport: MINIMIST_FIX,
    files: ["package.json", "pnpm-lock.yaml"],
    moved: /by an override of the range in optimist/,
    frozen: /pnpm install --frozen-lockfile;/,
  },
  yarn: {
    flaw: minimist,
    backport: MINIMIST_FIX,
    files: ["package.json", "yarn.lock"],
    moved: /mkdirp from 0\.5\.1 to 0\.5\.2/,
    frozen: /yarn install --frozen-lockfile;/,
  },
  berry: {
    flaw: minimist,
    backport: MINIMIST_FIX,
    files: ["flags/package.json", "yarn.lock"],
    moved: /minimist from 1\.2\.5 to 1\.2\.6/,
    frozen: /yarn install --immutable;/,
  },
};

const idna = { flaw: ["idna", "3.7"], moved: /idna from 3\.4 to 3\.7\.$/ };
const IDNA_FIX = `--- a/idna/core.py
+++ b/idna/core.py
@@ -147,3 +147,5 @@
     cp_value = ord(label[pos])
+    if len(label) > 253:
+        return False
 
     if cp_value == 0x200c:
`;

export const PYPI_PROJECTS = {
  pip: { ...idna, backport: IDNA_FIX, files: ["requirements.txt"], frozen: /pip install -r/ },
  "pip-compile": { ...idna, files: ["requirements.txt"], frozen: /pip install -r/ },
  uv: { ...idna, backport: IDNA_FIX, files: ["uv.lock"], frozen: /uv sync .* --locked/ },
  poetry: { ...idna, backport: IDNA_FIX, files: ["poetry.lock", "pyproject.toml"], frozen: /poetry install/ },
  pipenv: { ...idna, files: ["Pipfile", "Pipfile.lock"], frozen: /pipenv verify && pipenv sync/ },
};

const jwt = {
  flaw: ["github.com/golang-jwt/jwt/v4", "4.5.2"],
  moved: /from v4\.5\.1 to v4\.5\.2/,
  frozen: /go list -deps -test/,
};

export const GO_PROJECTS = {
  go: { ...jwt, files: ["go.mod", "go.sum"] },
  "go-work": { ...jwt, files: ["tokens/go.mod", "tokens/go.sum"] },
};

// Neither build file names it: commons-text brings it in. With one fixed release, there is one upgrade to gather.
const lang3 = ["org.apache.commons:commons-lang3", "3.12.0", "3.13.0"];

export const MAVEN_PROJECTS = {
  maven: {
    flaw: lang3,
    files: ["pom.xml"],
    moved: /commons-lang3 from 3\.11 to 3\.12\.0, by an override/,
    frozen: /mvn .* test-compile/,
  },
  gradle: {
    flaw: lang3,
    files: ["build.gradle"],
    moved: /commons-lang3 from 3\.11 to 3\.12\.0, by an override/,
    frozen: /gradle .* testClasses/,
  },
};
