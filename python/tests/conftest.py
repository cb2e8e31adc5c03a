from collections.abc import Iterator
from pathlib import Path

import pytest

from cofferdam import Client
from support import stand_ins
from support.server import create_token, serving, write_questions

stand_ins.install()


@pytest.fixture(scope="session")
def home(tmp_path_factory: pytest.TempPathFactory) -> Path:
    return tmp_path_factory.mktemp("home")


@pytest.fixture(scope="session")
def server(home: Path) -> Iterator[tuple[str, str]]:
    token = create_token(home, "analyst")
    with serving(home, "cti", str(write_questions(home / "questions.jsonl")), "--max-episodes", "4") as url:
        yield url, token


@pytest.fixture
def client(server: tuple[str, str], monkeypatch: pytest.MonkeyPatch) -> Client:
    """Also sets the variables from which the adapters make their own."""
    monkeypatch.setenv("COFFERDAM_REWARD_URL", server[0])
    monkeypatch.setenv("COFFERDAM_TOKEN", server[1])
    return Client()
