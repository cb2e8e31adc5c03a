"""GRPOTrainer needs PyTorch, so test/long/trainers.test.js runs it. Here the adapter is called as its source does."""

import ast
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

import pytest

from cofferdam import Client
from cofferdam.trl import Rewards
from support.model import ENDLESS, TOKENIZER, say
from support.server import XSS


def keywords_that_trl_passes() -> set[str]:
    source = Path(str(distribution("trl").locate_file("trl/trainer/grpo_trainer.py"))).read_text(encoding="utf-8")
    [method] = (each for each in ast.walk(ast.parse(source)) if getattr(each, "name", "") == "_calculate_rewards")
    names: set[str] = set()
    for node in ast.walk(method):
        match node:
            case ast.Call(func=ast.Name("reward_func"), keywords=keywords):
                names |= {each.arg for each in keywords if each.arg}
            case ast.Subscript(value=ast.Name("reward_kwargs"), slice=ast.Constant(str(name))):
                names.add(name)
    return names


def test_every_function_gives_none_for_a_masked_completion(client: Client, monkeypatch: pytest.MonkeyPatch) -> None:
    metrics: dict[str, float] = {}
    # The first ends with its last allowed token.
    texts = ["I say CWE-79", "CWE-89", "No idea.", ENDLESS]
    known = {"completion_ids": [say(text, 13)[0] for text in texts], "log_metric": metrics.__setitem__}
    given: dict[str, Any] = {name: known.get(name) for name in keywords_that_trl_passes()} | {"task": [XSS] * 4}
    rewards = Rewards(TOKENIZER)

    assert rewards.verified(**given) == [1, 0, 0, None]
    assert metrics == {"cofferdam/masked": 0.25}
    with monkeypatch.context() as patch:
        patch.delattr(Client, "score")
        assert rewards.signal("answered")(**given) == [1, 1, 0, None]
    assert rewards.verified(**given | {"completion_ids": given["completion_ids"][::-1]}) == [None, 0, 0, 1]


def test_a_completion_that_any_limit_cut_is_masked(client: Client) -> None:
    ids = [TOKENIZER.encode(text) for text in ("CWE-79", "CWE-79\n", "")]
    assert Rewards(TOKENIZER, stop_ids=[ord("\n")]).verified(completion_ids=ids, task=[XSS] * 3) == [None, 1, None]


def test_a_mistyped_signal_is_reported(client: Client) -> None:
    with pytest.warns(UserWarning, match="bulids"):
        Rewards(TOKENIZER).signal("bulids")
