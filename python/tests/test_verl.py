import asyncio
from importlib import import_module
from types import SimpleNamespace
from typing import Any

import pytest
from verl.experimental.agent_loop import agent_loop
from verl.trainer.ppo import core_algos
from verl.workers.rollout.replica import TokenOutput

from cofferdam import Client
from cofferdam.rows import rows
from cofferdam.verl import masked_grpo
from support.model import END, ENDLESS, TOKENIZER, say, written
from support.scripted import TWO_TURNS, scripted


def run(client: Client, *replies: str, stop_reason: str = "completed", task: str | None = None) -> Any:  # noqa: ANN401
    """Builds the loop from verl's registry and runs it, as AgentLoopWorker does."""
    waiting = list(replies)
    row = {"agent_name": "cofferdam", "task": task} if task else next(rows(client))

    async def generate(request_id: str, *, prompt_ids: list[int], sampling_params: dict[str, int]) -> object:
        ids, _ = say(waiting.pop(0), sampling_params["max_tokens"])
        steps = dict.fromkeys(("min_global_steps", "max_global_steps"), len(replies) - len(waiting))
        return TokenOutput(token_ids=ids, log_probs=[-1.0] * len(ids), stop_reason=stop_reason, extra_fields=steps)

    async def main() -> object:
        module, name = agent_loop._agent_loop_registry[row["agent_name"]]["_target_"].rsplit(".", 1)
        rollout = SimpleNamespace(prompt_length=500, response_length=60)
        loop = getattr(import_module(module), name)(
            trainer_config=agent_loop.DictConfigWrap(
                SimpleNamespace(actor_rollout_ref=SimpleNamespace(rollout=rollout))
            ),
            server_manager=SimpleNamespace(generate=generate),
            tokenizer=TOKENIZER,
            processor=None,
            dataset_cls=None,
            data_config=agent_loop.DictConfigWrap({}),
            tools=agent_loop.ToolListWrap([]),
        )
        return await loop.run({"logprobs": True}, **row)

    return asyncio.run(main())


@pytest.mark.parametrize(("reply", "reward"), [("CWE-79", 1), ("CWE-89", 0)])
def test_a_scored_reply_is_trained_on(client: Client, reply: str, reward: int) -> None:
    output = run(client, reply)
    assert (written(output.response_ids, output.response_mask), output.reward_score) == (reply + END, reward)


@pytest.mark.parametrize(
    ("reply", "stop_reason"), [(ENDLESS, "completed"), ("CWE-79", "aborted")], ids=["cut", "aborted"]
)
def test_a_masked_reply_has_no_token_in_the_loss(client: Client, reply: str, stop_reason: str) -> None:
    output = run(client, reply, stop_reason=stop_reason)
    assert set(output.response_mask) == {0}
    assert output.extra_fields["reward_extra_info"] == {"acc": 0, "masked": 1}


def test_feedback_is_not_trained_on(client: Client, monkeypatch: pytest.MonkeyPatch) -> None:
    with scripted(*TWO_TURNS) as server:
        monkeypatch.setenv("COFFERDAM_REWARD_URL", server.url)
        output = run(client, "one", "two", task="t")
    assert written(output.response_ids, output.response_mask) == f"one{END}two{END}"
    assert output.response_logprobs == [-each for each in output.response_mask]
    assert (output.extra_fields["min_global_steps"], output.extra_fields["max_global_steps"]) == (1, 2)


def test_the_estimator_is_registered() -> None:
    assert core_algos.get_adv_estimator_fn("cofferdam_grpo") is masked_grpo


@pytest.mark.torch
def test_a_masked_row_changes_no_other_advantage(client: Client) -> None:
    import numpy
    import torch
    from verl import DataProto
    from verl.trainer.ppo.ray_trainer import compute_advantage

    def advantages(estimator: str, *replies: str) -> list[float]:
        fields = [run(client, reply).as_dict() for reply in replies]
        padded = {
            name: torch.nn.utils.rnn.pad_sequence([each[key] for each in fields], batch_first=True)
            for name, key in (("token_level_rewards", "rm_scores"), ("response_mask", "response_mask"))
        }
        data = DataProto.from_dict(padded, {"uid": numpy.array(["prompt"] * len(replies), dtype=object)})
        return list(compute_advantage(data, estimator, config={}).batch["advantages"][:, 0].tolist())

    alone = advantages("grpo", "CWE-79", "CWE-89")
    assert advantages("cofferdam_grpo", "CWE-79", "CWE-89", ENDLESS) == [*alone, 0]
    assert advantages("grpo", "CWE-79", "CWE-89", ENDLESS)[:2] != alone
