import asyncio

import pytest

from cofferdam import Client
from cofferdam.rollout import Sample, Trajectory, roll_out
from support.model import END, ENDLESS, TOKENIZER, say
from support.scripted import TWO_TURNS, scripted, state
from support.server import XSS

CLOSE = "DELETE /api/rewards/episodes/e"


async def play(client: Client, task: str, *replies: str, longest_prompt: int = 999, room: int = 999) -> Trajectory:
    waiting = list(replies)

    async def sampler(_: list[int], most: int) -> Sample:
        ids, cut = say(waiting.pop(0), most)
        return Sample(ids, [-1.0] * len(ids), "length" if cut else "stop")

    return await roll_out(
        client, task, TOKENIZER, sampler, longest_prompt=longest_prompt, room=lambda _: room, template={}
    )


@pytest.mark.parametrize(("first", "sent"), [("one", "one"), (ENDLESS, ENDLESS[:50])], ids=["ended", "cut"])
def test_the_tokens_are_those_of_the_whole_conversation(first: str, sent: str) -> None:
    with scripted(*TWO_TURNS) as server:
        played = asyncio.run(play(Client(server.url, "t"), "t", first, "two"))
    assert TOKENIZER.decode(played.prompt + played.response) == (
        f"<user>Fix it.{END}\n<assistant>{sent}{END}\n<user>Again.{END}\n<assistant>two{END}"
    )
    finish, ended = ("stop", END) if first == sent else ("length", "")
    assert [TOKENIZER.decode(played.response[at] for at in each) for each in played.replies] == [
        sent + ended,
        f"two{END}",
    ]
    assert [at for at, each in enumerate(played.logprobs) if each] == [at for each in played.replies for at in each]
    assert server.requests[1][1] == {"turn": 0, "text": sent, "finish": finish, "tokens": len(sent + ended)}
    assert (played.reward, server.requests[-1][0]) == (1, CLOSE)


def test_an_episode_that_outgrows_the_trainers_room_is_masked_and_closed() -> None:
    with scripted(*TWO_TURNS) as server:
        played = asyncio.run(play(Client(server.url, "t"), "t", "one", room=10))
    assert (TOKENIZER.decode(played.response), played.reward, server.requests[-1][0]) == (f"one{END}", None, CLOSE)


@pytest.mark.parametrize("started", [True, False])
def test_an_episode_with_no_reply_is_a_masked_row_of_one_token(started: bool) -> None:
    with scripted(TWO_TURNS[0] if started else state(0, end=True)) as server:
        played = asyncio.run(play(Client(server.url, "t"), "t", longest_prompt=5))
    assert (len(played.prompt), len(played.response), played.reward) == (1, 1, None)


def test_a_sampler_that_fails_leaves_no_episode_open() -> None:
    with scripted(*TWO_TURNS) as server, pytest.raises(IndexError):
        asyncio.run(play(Client(server.url, "t"), "t"))
    assert server.requests[-1][0] == CLOSE


def test_more_episodes_than_the_server_holds_all_end(client: Client, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr("cofferdam.transport.LONGEST_PAUSE", 0.1)

    async def crowd() -> list[Trajectory]:
        return await asyncio.wait_for(asyncio.gather(*(play(client, XSS, "CWE-79") for _ in range(40))), 60)

    assert [each.reward for each in asyncio.run(crowd())] == [1] * 40
