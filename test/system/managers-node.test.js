import { throughOneCrossing } from "../support/crossing.js";

const flaw = ["minimist", "1.2.6"];

throughOneCrossing("npm", {
  npm: {
    flaw,
    files: ["package-lock.json", "package.json"],
    moved: /mkdirp from 0\.5\.1 to 0\.5\.2/,
    frozen: /npm ci;/,
  },
  pnpm: {
    flaw,
    files: ["package.json", "pnpm-lock.yaml"],
    moved: /by an override of the range in optimist/,
    frozen: /pnpm install --frozen-lockfile;/,
  },
  yarn: {
    flaw,
    files: ["package.json", "yarn.lock"],
    moved: /mkdirp from 0\.5\.1 to 0\.5\.2/,
    frozen: /yarn install --frozen-lockfile;/,
  },
  berry: {
    flaw,
    files: ["flags/package.json", "yarn.lock"],
    moved: /minimist from 1\.2\.5 to 1\.2\.6/,
    frozen: /yarn install --immutable;/,
  },
});
