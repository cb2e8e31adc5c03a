"""verl's plugin: the agent loop `cofferdam`, and the advantage estimator `cofferdam_grpo`."""

import time
from collections.abc import Hashable, Mapping, Sequence
from typing import TYPE_CHECKING, cast
from uuid import uuid4

from verl.experimental.agent_loop.agent_loop import AgentLoopBase, AgentLoopOutput, register
from verl.trainer.ppo.core_algos import compute_grpo_outcome_advantage, register_adv_est

from cofferdam.client import Client
from cofferdam.rollout import Sample, roll_out

if TYPE_CHECKING:
    from torch import Tensor


class EpisodeLoop(AgentLoopBase):  # type: ignore[misc]
    """Plays the episode that a row's `task` names. A masked one has no token in its `response_mask`."""

    async def run(self, sampling_params: dict[str, object], **row: object) -> AgentLoopOutput:
        request = uuid4().hex
        step = row.get("global_steps")
        # verl measures how stale a trajectory is by the weights of its first and last replies.
        extra: dict[str, object] = {}
        seconds = 0.0

        async def sampler(ids: list[int], most: int) -> Sample:
            nonlocal seconds
            started = time.monotonic()
            output = await self.server_manager.generate(
                request_id=request, prompt_ids=ids, sampling_params={**sampling_params, "max_tokens": most}
            )
            seconds += time.monotonic() - started
            first = {key: extra[key] for key in extra.keys() & {"min_global_steps"}}
            extra.update(output.extra_fields, **first)
            if output.stop_reason in ("aborted", "abort"):
                return Sample([], None, "abort")
            # verl reports "completed" for a reply that was cut short, too.
            cut = len(output.token_ids) >= most and output.token_ids[-1] != self.tokenizer.eos_token_id
            return Sample(output.token_ids, output.log_probs, "length" if cut else "stop")

        played = await roll_out(
            Client(),
            cast(str, row["task"]),
            self.tokenizer,
            sampler,
            longest_prompt=self.rollout_config.prompt_length,
            room=lambda _: self.rollout_config.response_length,
            template=self.apply_chat_template_kwargs,
        )
        masked = played.reward is None
        trained = set() if masked else {at for reply in played.replies for at in reply}
        return AgentLoopOutput(
            prompt_ids=played.prompt,
            response_ids=played.response,
            response_mask=[int(at in trained) for at in range(len(played.response))],
            response_logprobs=played.logprobs if sampling_params.get("logprobs") else None,
            # None would send it to verl's own reward function.
            reward_score=played.reward or 0.0,
            num_turns=2 * len(played.replies),
            metrics={"generate_sequences": seconds},
            extra_fields={
                "min_global_steps": step,
                "max_global_steps": step,
                **extra,
                "reward_extra_info": {"acc": played.reward or 0.0, "masked": float(masked)},
            },
        )


def masked_grpo(
    token_level_rewards: "Tensor",
    response_mask: "Tensor",
    index: Sequence[Hashable],
    config: Mapping[str, object] | None = None,
    **_: object,
) -> "tuple[Tensor, Tensor]":
    """verl's GRPO, with each masked row in a group of its own. Plain `grpo` counts its 0 in the others' baseline."""
    groups = [group if any(mask) else object() for group, mask in zip(index, response_mask.tolist(), strict=True)]
    advantages, returns = compute_grpo_outcome_advantage(
        token_level_rewards=token_level_rewards,
        response_mask=response_mask,
        index=groups,
        norm_adv_by_std_in_grpo=config.get("norm_adv_by_std_in_grpo", True) if config else True,
    )
    return advantages, returns


register("cofferdam")(EpisodeLoop)
register_adv_est("cofferdam_grpo")(masked_grpo)
