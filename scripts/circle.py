"""The whole circle on a CPU: advisories, questions, training on Cofferdam's rewards, import, evaluation, promotion.

    python scripts/circle.py ADVISORIES --cut-off 2024-07-31 --out circle

The model learns to name a flaw's CWE from advisories published up to the cut-off, and is judged on later ones. A model
this small almost never gives a right answer by chance, so GRPO follows a short supervised warm-up. The warm-up's
checkpoint is evaluated too, to tell the two gains apart. Everything is written under --out, in a home of its own.

docs/trainers.md has the requirements, the method and a result.
"""

import argparse
import ctypes
import hashlib
import json
import os
import random
import re
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import takewhile
from pathlib import Path
from typing import Any

from datasets import Dataset
from huggingface_hub import snapshot_download
from transformers import AutoModelForCausalLM, AutoTokenizer, set_seed
from trl import GRPOConfig, GRPOTrainer, SFTConfig, SFTTrainer

from cofferdam import Client, CofferdamError
from cofferdam.trl import Rewards

Json = dict[str, Any]

ROOT = Path(__file__).resolve().parent.parent
CARD = json.loads((ROOT / "models/smollm2-135m.json").read_text())
WEIGHTS = "model.safetensors"
KIND = "cve_to_cwe"
# A step's time goes with its prompts' length. The held-out questions are of every length.
LONGEST_TRAINING_PROMPT = 400
LONGEST_COMPLETION = 16
GENERATIONS = 8
PROMPTS_PER_STEP = 4
# The untrained model explains itself at length, and a reply that is cut short is a miss.
EVALUATION_TOKENS = 128


class Failure(Exception):
    pass


@dataclass(frozen=True)
class Question:
    task: str
    text: str
    answer: str
    line: str

    @property
    def _advisory(self) -> str:
        """The advisory's words, without the question that follows them."""
        return self.text.rpartition("\n\n")[0].lower()

    @property
    def description(self) -> str:
        return re.sub(r"[^a-z0-9_]", "", self._advisory)

    @property
    def words(self) -> set[str]:
        return set(re.findall(r"[a-z]+", self._advisory))


class Cofferdam:
    """The command line, in a home of its own."""

    def __init__(self, home: Path) -> None:
        self._program = ["node", str(ROOT / "dist/cli/main.js")]
        self._env = {**os.environ, "COFFERDAM_HOME": str(home), "COFFERDAM_PYTHON": sys.executable}

    def start(self, *args: object) -> "subprocess.Popen[str]":
        print("+ cofferdam", *args, file=sys.stderr, flush=True)
        command = [*self._program, *map(str, args), "--json"]
        return subprocess.Popen(command, env=self._env, stdout=subprocess.PIPE, text=True)

    def run(self, *args: object, statuses: Sequence[int] = (0,)) -> Json:
        process = self.start(*args)
        output, _ = process.communicate()
        if process.returncode not in statuses:
            raise Failure(f"`cofferdam {args[0]} {args[1]}` ended with status {process.returncode}.")
        result: Json = json.loads(output)
        return result

    @contextmanager
    def rewards(self, training: Path, held_out: Path) -> Iterator[Client]:
        token = self.run("token", "create", "circle", "--role", "analyst")["token"]
        options = ["--only", f"{KIND}:*", "--eval", f"cti:{held_out}", "--port", 0]
        with self.start("reward", "serve", "cti", training, *options) as server:
            try:
                printed = "".join(takewhile(lambda line: line != "}\n", server.stdout or ()))
                url = json.loads(printed + "}").get("url") if printed else None
                if not url:
                    raise Failure("`cofferdam reward serve` did not start.")
                yield Client(url, token)
            finally:
                server.terminate()


def generate(cofferdam: Cofferdam, path: Path, *period: object) -> list[Question]:
    """The period's questions on CWEs, in an order that depends on their ids alone."""
    cofferdam.run("eval", "generate", *period, "--sample", 100_000, "--out", path)
    with path.open(encoding="utf-8") as lines:
        rows = [(json.loads(line), line) for line in lines]
    return [
        Question(row["id"], row["input"]["prompt"], ", ".join(sorted(row["ground_truth"]["cwe_ids"])), line)
        for row, line in rows
        if row["task"] == KIND
    ]


def keep(questions: list[Question], wanted: int, path: Path) -> list[Question]:
    if len(questions) < wanted:
        raise Failure(f"{path.name} needs {wanted} questions, and the advisories give {len(questions)}.")
    path.write_text("".join(each.line for each in questions[:wanted]), encoding="utf-8")
    return questions[:wanted]


def nearest_answers(training: list[Question], held_out: list[Question]) -> list[str]:
    """What copying from the training question with the most words in common gives, by Jaccard's index."""
    known = [(each.words, each.answer) for each in training]

    def nearest(words: set[str]) -> str:
        return max(known, key=lambda each: len(words & each[0]) / max(len(words | each[0]), 1))[1]

    return [nearest(each.words) for each in held_out]


def reuse_memory() -> None:
    """glibc returns each large tensor to the kernel, and faulting it in again takes a third of a step."""
    trim_threshold, mmap_max = -1, -4
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(trim_threshold, -1)
        mallopt(mmap_max, 0)


def train(base: Path, client: Client, questions: list[Question], options: argparse.Namespace) -> list[Json]:
    """Saves the checkpoints `warmed` and `trained`, and returns GRPO's log."""
    reuse_memory()
    set_seed(options.seed)
    tokenizer = AutoTokenizer.from_pretrained(base)
    model = AutoModelForCausalLM.from_pretrained(base, dtype="float32")
    # Training only the upper half saves most of the backward pass.
    model.model.embed_tokens.requires_grad_(False)
    model.model.layers[: len(model.model.layers) // 2].requires_grad_(False)
    shared = {
        "use_cpu": True,
        "bf16": not options.fp32,
        "activation_checkpointing": False,
        "save_strategy": "no",
        "report_to": "none",
        "disable_tqdm": True,
        "logging_steps": 10,
        "seed": options.seed,
    }

    examples = [
        {"prompt": client.prompt(each.task), "completion": [{"role": "assistant", "content": each.answer}]}
        for each in questions[: options.warm_up]
    ]
    warm_up = SFTTrainer(
        model,
        SFTConfig(
            options.out / "warmed",
            learning_rate=3e-4,
            warmup_steps=5,
            per_device_train_batch_size=8,
            num_train_epochs=1,
            **shared,
        ),
        train_dataset=Dataset.from_list(examples),
        processing_class=tokenizer,
    )
    warm_up.train()
    warm_up.save_model()

    # These rows hold no answer: all that GRPO learns comes from the server's 1 or 0.
    prompts = [{"prompt": client.prompt(each.task), "task": each.task} for each in questions[options.warm_up :]]
    grpo = GRPOTrainer(
        model,
        reward_funcs=Rewards(tokenizer, client).verified,
        args=GRPOConfig(
            options.out / "trained",
            learning_rate=1e-5,
            num_generations=GENERATIONS,
            per_device_train_batch_size=GENERATIONS,
            gradient_accumulation_steps=PROMPTS_PER_STEP,
            max_completion_length=LONGEST_COMPLETION,
            max_steps=options.steps,
            **shared,
        ),
        train_dataset=Dataset.from_list(prompts),
        processing_class=tokenizer,
    )
    grpo.train()
    grpo.save_model()
    return [each for each in grpo.state.log_history if "reward" in each]


def circle(options: argparse.Namespace) -> Json:
    out: Path = options.out
    cofferdam = Cofferdam(out / "home")
    training_file, held_out_file = out / "training.jsonl", out / "held-out.jsonl"
    clock = [time.monotonic()]

    cofferdam.run("advisory", "import", options.advisories)
    later = generate(cofferdam, held_out_file, "--after", options.cut_off)
    held_out = keep(later, options.held_out, held_out_file)
    earlier = generate(cofferdam, training_file, "--after", "1970-01-01", "--before", options.cut_off + timedelta(1))
    # Vendors reuse a description word for word.
    seen = {each.description for each in held_out}
    usable = [each for each in earlier if len(each.text) <= LONGEST_TRAINING_PROMPT and each.description not in seen]
    random.Random(options.seed).shuffle(usable)
    training = keep(usable, options.warm_up + options.steps * PROMPTS_PER_STEP, training_file)
    commonest = Counter(each.answer for each in training).most_common(1)[0][0]
    baselines = {"commonest": [commonest] * len(held_out), "nearest": nearest_answers(training, held_out)}
    for name, answers in baselines.items():
        rows = ({"task": each.task, "answer": answer} for each, answer in zip(held_out, answers, strict=True))
        (out / f"{name}.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in rows))

    base = options.base or Path(
        snapshot_download(CARD["repository"], revision=CARD["revision"], allow_patterns=list(CARD["files"]))
    )
    if hashlib.sha256((base / WEIGHTS).read_bytes()).hexdigest() != CARD["files"][WEIGHTS]:
        raise Failure(f"{base} does not hold the weights of {CARD['repository']}.")
    # A home's first model is its default. All three go through the same converter.
    cofferdam.run("model", "import", base, "--id", "base", "--licence", CARD["licence"])
    clock.append(time.monotonic())

    with cofferdam.rewards(training_file, held_out_file) as client:
        log = train(base, client, training, options)
    clock.append(time.monotonic())

    provenance = f"{CARD['repository']}, trained on the CWEs of advisories up to {options.cut_off}"
    for name in ("warmed", "trained"):
        cofferdam.run(
            "model", "import", out / name, "--id", name, "--licence", CARD["licence"], "--provenance", provenance
        )
    evaluate = ("eval", "run", "cti", held_out_file)
    runs = {name: cofferdam.run(*evaluate, "--name", name, "--answers", out / f"{name}.jsonl") for name in baselines}
    for name in ("base", "warmed", "trained"):
        runs[name] = cofferdam.run(
            *evaluate, "--name", name, "--model", name, "--max-tokens", EVALUATION_TOKENS, "--parallel", 4
        )
    changes = {
        f"{before} to trained": cofferdam.run(
            "eval", "compare", runs[before]["run"], runs["trained"]["run"], statuses=(0, 1)
        )
        for before in ("base", "warmed", *baselines)
    }
    pair = (runs["base"]["run"], runs["trained"]["run"])
    promotion = cofferdam.run("model", "promote", "trained", "--runs", *pair, statuses=(0, 1))
    clock.append(time.monotonic())

    return {
        "options": vars(options),
        "commonest": commonest,
        "grpo": log,
        "runs": runs,
        "changes": changes,
        "promotion": promotion,
        "seconds": {name: round(clock[at + 1] - clock[at]) for at, name in enumerate(("prepare", "train", "evaluate"))},
    }


def summary(report: Json) -> Iterator[str]:
    for name, run in report["runs"].items():
        low, high = run["interval"]
        label = f"always {report['commonest']}" if name == "commonest" else name
        yield f"{label:22} {run['solved']:3} of {run['total']}  {run['rate']:6.1%}  ({low:.1%} to {high:.1%})"
    for name, comparison in report["changes"].items():
        solved = comparison["measures"][0]
        change, low, high = (100 * each for each in (solved["difference"], *solved["interval"]))
        finding = f"p = {solved['p']:.2g}: {comparison['finding']}"
        yield f"{name:22} {change:+.1f} points ({low:+.1f} to {high:+.1f}), {finding}"
    yield f"{'Promoted' if report['promotion']['promoted'] else 'Not promoted'}. {report['promotion']['reason']}"


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError("it must be a whole number above 0")
    return int(text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("advisories", type=Path, help="a folder or file that `cofferdam advisory import` reads")
    parser.add_argument("--cut-off", type=date.fromisoformat, required=True, help="the last day to train on")
    parser.add_argument("--out", type=Path, required=True, help="a new or empty folder")
    parser.add_argument("--base", type=Path, help=f"a folder with {CARD['repository']} (default: download it)")
    parser.add_argument("--held-out", type=positive, default=300, help="questions to evaluate on (default: 300)")
    parser.add_argument("--warm-up", type=positive, default=1000, help="supervised examples (default: 1000)")
    parser.add_argument("--steps", type=positive, default=60, help="steps of GRPO (default: 60)")
    parser.add_argument("--seed", type=positive, default=1, help="for the training (default: 1)")
    parser.add_argument("--fp32", action="store_true", help="for a CPU without bfloat16 instructions")
    options = parser.parse_args()
    options.out = options.out.resolve()
    try:
        options.out.mkdir(parents=True, exist_ok=True)
        if any(options.out.iterdir()):
            raise Failure(f"{options.out} is not empty. Give a new folder as --out.")
        report = circle(options)
    except (Failure, CofferdamError, OSError) as error:
        sys.exit(f"error: {error}")
    (options.out / "report.json").write_text(json.dumps(report, indent=2, default=str) + "\n")
    print(*summary(report), sep="\n")


if __name__ == "__main__":
    main()
