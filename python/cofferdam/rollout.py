"""Plays one episode with a trainer's sampler, and keeps its tokens."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from typing import Literal, TypeVar

from cofferdam.client import Client
from cofferdam.episode import Episode
from cofferdam.shapes import Finish
from cofferdam.tokens import Tokenizer, following_ids, opening_ids

T = TypeVar("T")
log = logging.getLogger("cofferdam")


@dataclass(frozen=True)
class Sample:
    ids: list[int]
    logprobs: list[float] | None
    finish: Finish | Literal["abort"]


Sampler = Callable[[list[int], int], Awaitable[Sample]]
"""Continues the given ids by at most so many tokens."""


@dataclass
class Trajectory:
    prompt: list[int]
    response: list[int] = field(default_factory=list)
    logprobs: list[float] = field(default_factory=list)
    """One for each token of the response; 0 where the sampler gave none, and for the environment's tokens."""
    replies: list[range] = field(default_factory=list)
    """The parts of the response that the model wrote."""
    reward: float | None = None

    def add_reply(self, ids: list[int], logprobs: list[float] | None) -> None:
        self.replies.append(range(len(self.response), len(self.response) + len(ids)))
        self.response += ids
        self.logprobs += logprobs or [0.0] * len(ids)

    def add_feedback(self, ids: list[int]) -> None:
        self.response += ids
        self.logprobs += [0.0] * len(ids)


async def roll_out(
    client: Client,
    task: str,
    tokenizer: Tokenizer,
    sampler: Sampler,
    *,
    longest_prompt: int,
    room: Callable[[int], int],
    template: Mapping[str, object],
) -> Trajectory:
    """`room` gives the most tokens that may follow a prompt of some length. An episode that outgrows it is masked."""
    episode = await _in_thread(partial(Episode, client, task))
    try:
        trajectory = Trajectory([] if episode.done else opening_ids(tokenizer, episode.messages, template))
        if len(trajectory.prompt) > longest_prompt:
            log.warning(
                "%s is masked: its prompt has %d tokens, over %d.", task, len(trajectory.prompt), longest_prompt
            )
        else:
            await _play(episode, trajectory, tokenizer, sampler, room(len(trajectory.prompt)), template)
    finally:
        await _in_thread(episode.close)
    if not trajectory.replies:
        # No trainer takes an empty row.
        trajectory = Trajectory([tokenizer.eos_token_id])
        trajectory.add_reply([tokenizer.eos_token_id], None)
    return trajectory


async def _play(
    episode: Episode,
    trajectory: Trajectory,
    tokenizer: Tokenizer,
    sampler: Sampler,
    room: int,
    template: Mapping[str, object],
) -> None:
    feedback: list[int] = []
    while not episode.done and (left := room - len(trajectory.response) - len(feedback)) > 0:
        sample = await sampler(trajectory.prompt + trajectory.response + feedback, min(left, episode.state.max_tokens))
        if sample.finish == "abort" or not sample.ids:
            break
        trajectory.add_feedback(feedback)
        trajectory.add_reply(sample.ids, sample.logprobs)
        text = tokenizer.decode(sample.ids, skip_special_tokens=True)
        await _in_thread(partial(episode.step, text, finish=sample.finish, tokens=len(sample.ids)))
        feedback = [] if episode.done else following_ids(tokenizer, sample.ids, episode.messages, template)
    trajectory.reward = episode.reward


async def _in_thread(call: Callable[[], T]) -> T:
    """In a shared pool, episodes that wait for a place on the server would starve those that hold one."""
    pool = ThreadPoolExecutor(1)
    try:
        return await asyncio.wrap_future(pool.submit(call))
    finally:
        pool.shutdown(wait=False)
