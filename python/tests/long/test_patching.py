"""Episodes of several turns, with a real tokenizer, sandbox and verifier."""

import asyncio
import json
import os

import pytest
from transformers import AutoTokenizer

from cofferdam import Client
from cofferdam.rollout import Sample, roll_out

TOKENIZER = AutoTokenizer.from_pretrained(os.environ["TEST_TOKENIZER"])


@pytest.mark.parametrize("strategy", ["guided", "agent"])
def test_a_fix_after_feedback_is_rewarded(strategy: str) -> None:
    given = json.loads(os.environ["TEST_EPISODES"])[strategy]
    waiting = list(given["replies"])

    async def sampler(ids: list[int], most: int) -> Sample:
        return Sample(TOKENIZER.encode(waiting.pop(0) + TOKENIZER.eos_token), None, "stop")

    client = Client(given["url"], given["token"])
    played = asyncio.run(
        roll_out(client, "old", TOKENIZER, sampler, longest_prompt=4096, room=lambda _: 4096, template={})
    )
    assert (played.reward, waiting) == (1, [])
    [first, second] = played.replies
    between = TOKENIZER.decode(played.response[first.stop : second.start])
    assert between.startswith("\n<|im_start|>user\n") and between.endswith("<|im_end|>\n<|im_start|>assistant\n")
    assert given["feedback"] in between
    assert ("<tools>" in TOKENIZER.decode(played.prompt)) == (strategy == "agent")
