import { throughOneCrossing } from "../support/crossing.js";

throughOneCrossing("npm", {
  "npm-unlocked": {
    flaw: ["minimist", "1.2.6"],
    files: ["package.json"],
    moved: /minimist from 1\.2\.5 to 1\.2\.6/,
    frozen: /npm install;/,
    isUnlocked: true,
  },
});
