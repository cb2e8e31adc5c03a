import { throughOneCrossing } from "../support/crossing.js";

const idna = { flaw: ["idna", "3.7"], moved: /idna from 3\.4 to 3\.7\.$/ };

throughOneCrossing("PyPI", {
  pip: { ...idna, files: ["requirements.txt"], frozen: /pip install -r/ },
  "pip-compile": { ...idna, files: ["requirements.txt"], frozen: /pip install -r/ },
  uv: { ...idna, files: ["uv.lock"], frozen: /uv sync .* --locked/ },
  poetry: { ...idna, files: ["poetry.lock", "pyproject.toml"], frozen: /poetry install/ },
  pipenv: { ...idna, files: ["Pipfile", "Pipfile.lock"], frozen: /pipenv verify && pipenv sync/ },
});
