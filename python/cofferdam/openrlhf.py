"""OpenRLHF's agent: give this file as `--train.agent_func_path`, with `--data.label_key task`."""

import asyncio
from copy import copy
from typing import Any, Protocol

from openrlhf.utils.agent import AgentExecutorBase

from cofferdam.client import Client
from cofferdam.masking import neutral_reward
from cofferdam.rollout import Sample, Trajectory, roll_out
from cofferdam.tokens import Tokenizer
from cofferdam.transport import CofferdamError

FINISHES = ("stop", "length")


class SamplingParams(Protocol):
    max_tokens: int | None
    logprobs: int | None


class Engine(Protocol):
    async def generate(self, prompt_token_ids: list[int], sampling_params: SamplingParams) -> Any:  # noqa: ANN401
        """Gives vLLM's RequestOutput."""


class AgentExecutor(AgentExecutorBase):  # type: ignore[misc]
    """OpenRLHF has no mask: None fails its batch, and NaN spreads through the group.

    So a masked sample waits for the others of its prompt, and takes their mean.
    """

    def __init__(self) -> None:
        self._client = Client()
        self._groups: dict[tuple[int, str], list[asyncio.Task[Trajectory]]] = {}

    async def execute(
        self,
        prompt: str,
        label: str,
        sampling_params: SamplingParams,
        max_length: int,
        hf_tokenizer: Tokenizer,
        llm_engine: Engine,
        images: object = None,
    ) -> dict[str, object]:
        if not label:
            raise CofferdamError("The row names no task. Run OpenRLHF with `--data.label_key task`.")

        async def sampler(ids: list[int], most: int) -> Sample:
            params = copy(sampling_params)
            params.max_tokens = min(most, sampling_params.max_tokens or most)
            output = (await llm_engine.generate(ids, params)).outputs[0]
            reply = list(output.token_ids)
            logprobs = output.logprobs and [at[token].logprob for token, at in zip(reply, output.logprobs, strict=True)]
            return Sample(reply, logprobs, output.finish_reason if output.finish_reason in FINISHES else "abort")

        playing = asyncio.create_task(
            roll_out(
                self._client,
                label,
                hf_tokenizer,
                sampler,
                longest_prompt=max_length,
                room=lambda used: max_length - used,
                # As Cofferdam serves a model.
                template={"enable_thinking": False},
            )
        )
        # A prompt's samples share one `sampling_params`, and all come this far before any of them goes on.
        key = (id(sampling_params), label)
        group = self._groups.setdefault(key, [])
        group.append(playing)
        try:
            played = await playing
        finally:
            self._groups.pop(key, None)
        reward = played.reward
        if reward is None:
            reward = neutral_reward(each.reward for each in await asyncio.gather(*group))

        start = len(played.prompt)
        return {
            "prompt": prompt,
            "label": label,
            "observation_tokens": played.prompt + played.response,
            # These stay for a masked sample, since OpenRLHF divides by each row's number of actions.
            "action_ranges": [(start + reply.start, start + reply.stop) for reply in played.replies],
            "rollout_log_probs": None if sampling_params.logprobs is None else [0.0] * start + played.logprobs,
            "reward": reward,
            "scores": reward,
            # Its penalty for a truncated sample would replace the neutral reward.
            "truncated": False,
            "extra_logs": {"masked": float(played.reward is None)},
        }
