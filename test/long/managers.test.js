import { throughOneCrossing } from "../support/crossing.js";
import { GO_PROJECTS, MAVEN_PROJECTS, NPM_PROJECTS, PYPI_PROJECTS } from "../support/managed-projects.js";

const { yarn, berry } = NPM_PROJECTS;
throughOneCrossing("npm", { yarn, berry });

const { poetry, pipenv } = PYPI_PROJECTS;
throughOneCrossing("PyPI", { "pip-compile": PYPI_PROJECTS["pip-compile"], poetry, pipenv });

throughOneCrossing("Go", { "go-work": GO_PROJECTS["go-work"] });
throughOneCrossing("Maven", { gradle: MAVEN_PROJECTS.gradle });
