import { throughOneCrossing } from "../support/crossing.js";

const flaw = ["minimist", "1.2.6"];
const backport = `--- a/index.js
+++ b/index.js
@@ -1,2 +1,3 @@
 module.exports = function (args, opts) {
+    args = args.filter(function (arg) { return !/__proto__/.test(arg) });
     if (!opts) opts = {};
`;

throughOneCrossing("npm", {
  npm: {
    flaw,
    backport,
    files: ["package-lock.json", "package.json"],
    moved: /mkdirp from 0\.5\.1 to 0\.5\.2/,
    frozen: /npm ci;/,
  },
  pnpm: {
    flaw,
    backport,
    files: ["package.json", "pnpm-lock.yaml"],
    moved: /by an override of the range in optimist/,
    frozen: /pnpm install --frozen-lockfile;/,
  },
  yarn: {
    flaw,
    backport,
    files: ["package.json", "yarn.lock"],
    moved: /mkdirp from 0\.5\.1 to 0\.5\.2/,
    frozen: /yarn install --frozen-lockfile;/,
  },
  berry: {
    flaw,
    backport,
    files: ["flags/package.json", "yarn.lock"],
    moved: /minimist from 1\.2\.5 to 1\.2\.6/,
    frozen: /yarn install --immutable;/,
  },
});
