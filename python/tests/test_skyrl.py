import asyncio
from types import SimpleNamespace
from typing import Any

import pytest
import skyrl_gym
from skyrl.train.config import GeneratorConfig, SkyRLGymConfig
from skyrl.train.generators.base import BatchMetadata, TrajectoryID

from cofferdam import Client, CofferdamError
from cofferdam.skyrl import MaskingGenerator
from support.model import END, ENDLESS, TOKENIZER, say, written
from support.scripted import TWO_TURNS, scripted, state
from support.server import SQL, XSS
from support.stand_ins import HAS_TORCH


@pytest.fixture(autouse=True)
def without_numpy(monkeypatch: pytest.MonkeyPatch) -> None:
    """SkyRL's progress bar and statistics need libraries that check.sh does not install."""
    if not HAS_TORCH:
        generator = "skyrl.train.generators.skyrl_gym_generator"
        monkeypatch.setattr(f"{generator}.tqdm", SimpleNamespace(gather=lambda *tasks, **_: asyncio.gather(*tasks)))
        monkeypatch.setattr(f"{generator}.get_rollout_metrics", lambda *_, **__: {})


def generate(*samples: tuple[str, list[str]], phase: str = "train", **settings: object) -> Any:  # noqa: ANN401
    """Runs SkyRL's own agent loop on each task, with a model that gives its replies."""
    waiting = {f"{task}_{at}": list(replies) for at, (task, replies) in enumerate(samples)}

    class Engine:
        async def generate(self, request: dict[str, list[str]], model: object) -> object:
            ids, cut = say(waiting[request["session_ids"][0]].pop(0), 20)
            text = TOKENIZER.decode(ids, skip_special_tokens=True)
            return {"responses": [text], "response_ids": [ids], "stop_reasons": ["length" if cut else "stop"]}

        async def finish_session(self, session: str) -> None:
            pass

    config = GeneratorConfig(max_input_length=500, **settings)
    batch = {
        "prompts": [[{"role": "user", "content": "From the data set."}] for _ in samples],
        "env_classes": ["cofferdam"] * len(samples),
        "env_extras": [{"task": task} for task, _ in samples],
        "sampling_params": {},
        "trajectory_ids": [TrajectoryID(task, at) for at, (task, _) in enumerate(samples)],
        "batch_metadata": BatchMetadata(0, phase),
    }
    return asyncio.run(MaskingGenerator(config, SkyRLGymConfig(), Engine(), TOKENIZER).generate(batch))


GROUPS = ((XSS, ["CWE-79"]), (XSS, ["CWE-89"]), (XSS, [ENDLESS]), (SQL, [ENDLESS]))


def test_the_environment_alone(client: Client) -> None:
    with skyrl_gym.make("cofferdam", env_config={}, extras={"task": XSS}) as env:
        assert env.init([]) == (client.prompt(XSS), {})
        metrics = {"score": 1, "answered": 1, "masked": 0}
        assert env.step("CWE-79") == {"observations": [], "reward": 1, "done": True, "metadata": metrics}


@pytest.mark.parametrize(("phase", "rewards"), [("train", [1, 0, 0.5, 0]), ("eval", [1, 0, 0, 0])])
def test_a_masked_trajectory_leaves_the_loss(client: Client, phase: str, rewards: list[float]) -> None:
    output = generate(*GROUPS, phase=phase)
    assert [sum(each) for each in output["rewards"]] == rewards
    assert [len(each) for each in output["rewards"]] == [len(each) for each in output["response_ids"]]
    assert [any(each) for each in output["loss_masks"]] == [True, True, False, False]


@pytest.mark.parametrize(("max_turns", "trained", "reward"), [(2, f"one{END}two{END}", 1), (1, "", 0)])
def test_several_turns(
    client: Client, monkeypatch: pytest.MonkeyPatch, max_turns: int, trained: str, reward: int
) -> None:
    with scripted(*TWO_TURNS) as server:
        monkeypatch.setenv("COFFERDAM_REWARD_URL", server.url)
        output = generate(("t", ["one", "two"]), max_turns=max_turns)
    assert written(output["response_ids"][0], output["loss_masks"][0]) == trained
    assert (sum(output["rewards"][0]), server.requests[-1][0]) == (reward, "DELETE /api/rewards/episodes/e")


def test_an_episode_that_could_not_start_is_masked(client: Client, monkeypatch: pytest.MonkeyPatch) -> None:
    with scripted(state(0, end=True)) as server:
        monkeypatch.setenv("COFFERDAM_REWARD_URL", server.url)
        assert set(generate(("t", ["one"]))["loss_masks"][0]) == {0}


@pytest.mark.parametrize("setting", ["batched", "step_wise_trajectories"])
def test_a_mode_that_would_not_mask_is_refused(setting: str) -> None:
    with pytest.raises(CofferdamError, match=setting):
        generate((XSS, []), phase="train", **{setting: True})


@pytest.mark.torch
def test_a_masked_trajectory_has_no_advantage(client: Client) -> None:
    import torch
    from skyrl.backends.skyrl_train.utils.ppo_utils import compute_grpo_outcome_advantage

    rewards = torch.tensor([[sum(each)] for each in generate(*GROUPS[:3])["rewards"]])
    advantages, _ = compute_grpo_outcome_advantage(rewards, torch.ones(3, 1), [XSS] * 3, grpo_norm_by_std=False)
    assert advantages.flatten().tolist() == [0.5, -0.5, 0]
