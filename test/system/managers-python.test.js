import { throughOneCrossing } from "../support/crossing.js";
import { PYPI_PROJECTS } from "../support/managed-projects.js";

const { pip, uv } = PYPI_PROJECTS;
throughOneCrossing("PyPI", { pip, uv });
