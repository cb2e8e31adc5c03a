import { throughOneCrossing } from "../support/crossing.js";

const idna = { flaw: ["idna", "3.7"], moved: /idna from 3\.4 to 3\.7\.$/ };
const backport = `--- a/idna/core.py
+++ b/idna/core.py
@@ -147,3 +147,5 @@
     cp_value = ord(label[pos])
+    if len(label) > 253:
+        return False
 
     if cp_value == 0x200c:
`;

throughOneCrossing("PyPI", {
  pip: { ...idna, backport, files: ["requirements.txt"], frozen: /pip install -r/ },
  "pip-compile": { ...idna, files: ["requirements.txt"], frozen: /pip install -r/ },
  uv: { ...idna, backport, files: ["uv.lock"], frozen: /uv sync .* --locked/ },
  poetry: { ...idna, backport, files: ["poetry.lock", "pyproject.toml"], frozen: /poetry install/ },
  pipenv: { ...idna, files: ["Pipfile", "Pipfile.lock"], frozen: /pipenv verify && pipenv sync/ },
});
