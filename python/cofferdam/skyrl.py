"""SkyRL's environment `cofferdam`, which importing this registers, and a generator that masks for it."""

from collections import defaultdict
from collections.abc import Mapping
from typing import cast

import skyrl_gym
from skyrl.train.generators.base import GeneratorInput, GeneratorOutput
from skyrl.train.generators.skyrl_gym_generator import SkyRLGymGenerator
from skyrl_gym.envs.base_text_env import BaseTextEnv, BaseTextEnvStepOutput

from cofferdam.client import Client
from cofferdam.episode import Episode
from cofferdam.masking import neutral_reward
from cofferdam.shapes import Message
from cofferdam.transport import CofferdamError

NAME = "cofferdam"


class EpisodeEnv(BaseTextEnv):  # type: ignore[misc]
    """Plays the episode that a row's `task` names. An environment has no way to mask, so it reports `masked`."""

    def __init__(self, env_config: object, extras: Mapping[str, object]) -> None:
        super().__init__()
        self.max_turns = cast(int, extras.get("max_turns", 1))
        self._task = cast(str, extras["task"])
        self._episode: Episode | None = None

    def init(self, prompt: list[Message]) -> tuple[list[Message], dict[str, object]]:
        self._episode = Episode(Client(), self._task)
        # An episode that could not start has no messages, and ends at its first step.
        return self._episode.messages or prompt, {}

    def step(self, action: str) -> BaseTextEnvStepOutput:
        episode = self._episode
        if episode is None:
            raise CofferdamError("Call init() before step().")
        self.turns += 1
        if not episode.done:
            episode.step(action)
        done = episode.done or self.turns >= self.max_turns
        return BaseTextEnvStepOutput(
            observations=[] if done else episode.messages,
            reward=episode.reward or 0.0,
            done=done,
            metadata=self.get_metrics() if done else {},
        )

    def get_metrics(self) -> dict[str, float]:
        outcome = self._episode.state.outcome if self._episode else None
        return {**(outcome.signals if outcome else {}), "masked": float(outcome is None or outcome.masked)}

    def close(self) -> None:
        if self._episode:
            self._episode.close()


class MaskingGenerator(SkyRLGymGenerator):  # type: ignore[misc]
    """Takes a masked trajectory out of the loss, and gives it its group's mean so that the baseline stays."""

    async def generate(self, input_batch: GeneratorInput, disable_tqdm: bool = False) -> GeneratorOutput:
        if self.batched or self.generator_cfg.step_wise_trajectories:
            raise CofferdamError("Masking needs generator.batched=false and generator.step_wise_trajectories=false.")
        output = await super().generate(input_batch, disable_tqdm)
        # The environment is not told when a reply was cut short.
        masked = [
            env == NAME and (bool(metrics["masked"]) or stop != "stop")
            for env, metrics, stop in zip(
                input_batch["env_classes"], output["env_metrics"], output["stop_reasons"], strict=True
            )
        ]
        prompts = [each.instance_id for each in input_batch["trajectory_ids"]]
        groups: dict[str, list[float]] = defaultdict(list)
        for prompt, reward, left_out in zip(prompts, output["rewards"], masked, strict=True):
            if not left_out:
                groups[prompt].append(sum(reward) if isinstance(reward, list) else reward)
        # In an evaluation, what was not solved is a miss.
        evaluating = getattr(input_batch.get("batch_metadata"), "training_phase", None) == "eval"
        for at in (at for at, left_out in enumerate(masked) if left_out):
            reward, old = 0.0 if evaluating else neutral_reward(groups[prompts[at]]), output["rewards"][at]
            output["rewards"][at] = [*[0.0] * (len(old) - 1), reward] if isinstance(old, list) else reward
            output["loss_masks"][at] = [0] * len(output["loss_masks"][at])
        return output


skyrl_gym.register(NAME, entry_point="cofferdam.skyrl:EpisodeEnv")
