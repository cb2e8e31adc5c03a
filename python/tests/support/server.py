"""A real `cofferdam reward serve`."""

import json
import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import takewhile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
PROGRAM = ["node", str(ROOT / "dist/cli/main.js")]

XSS, SQL, ODD = "cve_to_cwe:xss", "cve_to_cwe:sql", "odd/name & more?é"
QUESTIONS = {XSS: "CWE-79", SQL: "CWE-89", ODD: "CWE-22"}


def write_questions(path: Path) -> Path:
    rows = (
        {
            "id": task,
            "task": "cve_to_cwe",
            "input": {"prompt": f"Which weakness is behind {task}?"},
            "ground_truth": answer,
            "reward_fn": "reward_cwe_ids",
        }
        for task, answer in QUESTIONS.items()
    )
    path.write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    return path


def create_token(home: Path, role: str) -> str:
    command = [*PROGRAM, "token", "create", role, "--role", role, "--json"]
    done = subprocess.run(command, env={**os.environ, "COFFERDAM_HOME": str(home)}, capture_output=True, check=True)
    return str(json.loads(done.stdout)["token"])


@contextmanager
def serving(home: Path, *args: str) -> Iterator[str]:
    """Gives its address."""
    command = [*PROGRAM, "reward", "serve", *args, "--port", "0", "--json"]
    env = {**os.environ, "COFFERDAM_HOME": str(home)}
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            printed = "".join(takewhile(lambda line: line != "}\n", server.stdout)) + "}"
            yield json.loads(printed)["url"]
        finally:
            server.terminate()
