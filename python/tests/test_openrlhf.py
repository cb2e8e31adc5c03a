import asyncio
from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

import pytest
from openrlhf.trainer.ray import vllm_engine

from cofferdam import Client, CofferdamError
from support.model import END, ENDLESS, TOKENIZER, say
from support.scripted import TWO_TURNS, scripted
from support.server import ROOT, XSS


def generate(task: str, *groups: Sequence[str], turns: int = 1) -> list[list[dict[str, Any]]]:
    """Loads the adapter and asks for each group at once, with OpenRLHF's own code."""
    executor = vllm_engine._load_agent_executor(str(ROOT / "python/cofferdam/openrlhf.py"))
    actor = getattr(vllm_engine.RolloutRayActor, "__ray_actor_class__", vllm_engine.RolloutRayActor)

    async def group(replies: list[str]) -> list[dict[str, Any]]:
        async def sample(ids: list[int], params: SimpleNamespace) -> object:
            reply, cut = say(replies.pop(0), params.max_tokens)
            logprobs = [{each: SimpleNamespace(logprob=-1.0)} for each in reply]
            output = SimpleNamespace(
                token_ids=tuple(reply), logprobs=logprobs, finish_reason="length" if cut else "stop"
            )
            return SimpleNamespace(outputs=[output])

        engine = SimpleNamespace(executor=executor, generate=sample)
        params = SimpleNamespace(max_tokens=20, logprobs=1)
        return list(
            await actor.generate_responses(engine, "prompt", task, params, 500, TOKENIZER, len(replies) // turns)
        )

    async def main() -> list[list[dict[str, Any]]]:
        return await asyncio.gather(*(group(list(each)) for each in groups))

    return asyncio.run(main())


def test_a_masked_sample_takes_the_mean_of_its_own_group(client: Client) -> None:
    groups = generate(XSS, [ENDLESS, "CWE-79", "CWE-89"], ["CWE-79", ENDLESS], [ENDLESS, ENDLESS])
    assert [sorted((each["extra_logs"]["masked"], each["reward"]) for each in group) for group in groups] == [
        [(0, 0), (0, 1), (1, 0.5)],
        [(0, 1), (1, 1)],
        [(1, 0), (1, 0)],
    ]


def test_only_replies_are_actions(client: Client, monkeypatch: pytest.MonkeyPatch) -> None:
    with scripted(*TWO_TURNS) as server:
        monkeypatch.setenv("COFFERDAM_REWARD_URL", server.url)
        [[response]] = generate("t", ["one", "two"], turns=2)
    tokens, actions = response["observation_tokens"], response["action_ranges"]
    assert [TOKENIZER.decode(tokens[start:end]) for start, end in actions] == [f"one{END}", f"two{END}"]
    assert response["rollout_log_probs"] == [-any(a <= at < b for a, b in actions) for at in range(len(tokens))]


def test_a_row_without_a_label_is_refused(client: Client) -> None:
    with pytest.raises(CofferdamError, match="label_key"):
        generate("", ["CWE-79"])


@pytest.mark.torch
@pytest.mark.parametrize("estimator", ["group_norm", "dr_grpo", "rloo"])
def test_a_masked_sample_has_no_advantage(client: Client, estimator: str) -> None:
    import torch
    from openrlhf.trainer.ppo_utils.experience_maker import RemoteExperienceMaker
    from openrlhf.trainer.ppo_utils.samples_generator import SamplesGenerator

    [responses] = generate(XSS, ["CWE-79", "CWE-89", "CWE-22", ENDLESS])
    experiences = [SamplesGenerator._process_response_into_experience(None, each) for each in responses]
    for at, each in enumerate(experiences):
        each.index, each.kl = [at], torch.zeros_like(each.action_mask, dtype=torch.float32)
    args = SimpleNamespace(
        rollout=SimpleNamespace(n_samples_per_prompt=4),
        algo=SimpleNamespace(advantage=SimpleNamespace(estimator=estimator, gamma=1.0)),
        reward=SimpleNamespace(clip_range=None, overlong_buffer_len=None, stop_properly_penalty_coef=0.0),
    )
    maker = object.__new__(RemoteExperienceMaker)
    maker.strategy, maker.kl_ctl = SimpleNamespace(args=args), SimpleNamespace(value=0.0)
    maker.advantage_estimator = estimator
    for each in maker.compute_advantages_and_returns(experiences):
        assert (abs(each.advantages[0, -1].item()) < 1e-6) == bool(each.info["masked"])
