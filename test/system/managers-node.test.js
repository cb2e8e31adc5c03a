import { throughOneCrossing } from "../support/crossing.js";
import { NPM_PROJECTS } from "../support/managed-projects.js";

const { npm, pnpm } = NPM_PROJECTS;
throughOneCrossing("npm", { npm, pnpm });
