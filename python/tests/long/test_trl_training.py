"""TRL itself, with a tiny random model. test/long/trainers.test.js prepares what the variables name."""

import json
import math
import os
from pathlib import Path
from typing import Any

import pytest
import trl
from datasets import Dataset, load_dataset
from transformers import AutoTokenizer, LlamaConfig, LlamaForCausalLM

from cofferdam import Client
from cofferdam.rows import rows
from cofferdam.trl import Rewards

EXPORT = Path(os.environ["TEST_EXPORT"])
TOKENIZER = AutoTokenizer.from_pretrained(os.environ["TEST_TOKENIZER"])


def one_step(kind: str, out: Path, settings: dict[str, object], **parts: object) -> Any:  # noqa: ANN401
    shape = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = LlamaConfig(vocab_size=len(TOKENIZER), max_position_embeddings=8192, **shape)
    LlamaForCausalLM(config).save_pretrained(out / "model")
    shared = {"use_cpu": True, "bf16": False, "max_steps": 1, "save_strategy": "no", "report_to": "none"}
    args = getattr(trl, f"{kind}Config")(out, learning_rate=1e-2, logging_steps=1, **shared, **settings)
    trainer = getattr(trl, f"{kind}Trainer")(str(out / "model"), args=args, processing_class=TOKENIZER, **parts)
    assert math.isfinite(trainer.train().training_loss)
    return trainer


def batch(size: int) -> dict[str, object]:
    return {"per_device_train_batch_size": size, "per_device_eval_batch_size": size}


@pytest.mark.parametrize("aggregation", ["sum_then_normalize", "normalize_then_sum"])
def test_a_masked_completion_is_outside_the_baseline(client: Client, tmp_path: Path, aggregation: str) -> None:
    def advantages(*texts: str) -> list[float]:
        def scripted(prompts: list[object], _: object) -> dict[str, object]:
            asked = TOKENIZER.apply_chat_template(prompts, add_generation_prompt=True)["input_ids"]
            said = [TOKENIZER.encode(text + TOKENIZER.eos_token)[:12] for text in texts]
            return {"prompt_ids": asked, "completion_ids": said, "logprobs": None}

        rewards = Rewards(TOKENIZER)
        settings = {"num_generations": len(texts), "multi_objective_aggregation": aggregation, **batch(len(texts))}
        trainer = one_step(
            "GRPO",
            tmp_path,
            settings,
            train_dataset=Dataset.from_list([next(rows(client))]),
            reward_funcs=[rewards.verified, rewards.signal("answered")],
            rollout_func=scripted,
        )
        [logged, _] = trainer.state.log_history
        assert logged["grad_norm"] > 0
        assert (logged["rewards/verified/mean"], logged["rewards/answered/mean"]) == (0.5, 1)
        return list(trainer._logs["advantages"])

    right, wrong = advantages("CWE-79", "CWE-89")
    assert right > 0 > wrong
    assert advantages("CWE-79", "CWE-89", "CWE-79 " * 9) == pytest.approx([right, wrong, 0])


@pytest.mark.parametrize(
    ("kind", "trainer"), [("sft", "SFT"), ("preference", "DPO"), ("functions", "DPO"), ("prompts", "GRPO")]
)
def test_exported_files_load_unchanged(kind: str, trainer: str, tmp_path: Path) -> None:
    data = load_dataset("json", data_dir=str(EXPORT / kind), cache_dir=str(tmp_path))
    parts = {"train_dataset": data["train"], "eval_dataset": data["test"]}
    if trainer == "GRPO":
        settings = {"num_generations": 2, "max_completion_length": 4, **batch(2)}
        done = one_step(trainer, tmp_path, settings, **parts, reward_funcs=Rewards(TOKENIZER).verified)
        # A random model does not stop in time.
        assert done.state.log_history[0]["cofferdam/masked"] == 1
    else:
        done = one_step(trainer, tmp_path, {"max_length": None, **batch(1)}, **parts)
        assert done.state.log_history[0]["grad_norm"] > 0
    assert math.isfinite(done.evaluate()["eval_loss"])
    for side, loaded in (("train", done.train_dataset), ("test", done.eval_dataset)):
        with (EXPORT / kind / f"{side}.jsonl").open(encoding="utf-8") as lines:
            assert data[side].to_list() == [json.loads(line) for line in lines]
        assert len(loaded) == len(data[side]) > 0
