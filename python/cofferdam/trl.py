"""Reward functions for TRL's GRPOTrainer. The data set needs the columns `prompt` and `task`."""

import warnings
from collections.abc import Callable, Iterable, Sequence

from cofferdam.client import Client
from cofferdam.shapes import Outcome, Reply
from cofferdam.tokens import Tokenizer

Completions = Sequence[list[int]]

SIGNALS = {
    *("applies", "builds", "cured", "tests", "grade_a", "audited", "hangs", "likeness"),
    *("scanner_new", "scanner_gone", "solved", "score", "answered"),
}


class Rewards:
    """Give `verified`, and any `signal(NAME)`, as `reward_funcs`. A batch is scored once for all of them.

    TRL leaves a completion out of its group's baseline, and gives it no advantage, only if every reward function
    returns None for it. These all do so for a masked one.

    A completion was cut short unless it ends with the tokenizer's EOS token or one of `stop_ids`, which are for a
    model with several: its `generation_config.eos_token_id`.
    """

    def __init__(self, tokenizer: Tokenizer, client: Client | None = None, *, stop_ids: Iterable[int] = ()) -> None:
        self._tokenizer = tokenizer
        self._stops = {tokenizer.eos_token_id, *stop_ids}
        self._client = client or Client()
        self._last: tuple[Completions, list[Outcome]] | None = None

    def verified(
        self,
        *,
        completion_ids: Completions,
        task: Sequence[str],
        log_metric: Callable[[str, float], None] | None = None,
        **_: object,
    ) -> list[float | None]:
        """The verifier's 1 or 0."""
        outcomes = self._score(completion_ids, task)
        if log_metric and outcomes:
            log_metric("cofferdam/masked", sum(each.masked for each in outcomes) / len(outcomes))
        return [each.reward for each in outcomes]

    def signal(self, name: str) -> Callable[..., list[float | None]]:
        """An auxiliary reward, such as `builds`. It is 0 where grading stopped before it was measured."""
        if name not in SIGNALS:
            warnings.warn(f"`{name}` is not a signal of tasks or cti. If no outcome has it, it is 0.", stacklevel=2)

        def reward(*, completion_ids: Completions, task: Sequence[str], **_: object) -> list[float | None]:
            return [None if each.masked else each.signals.get(name, 0.0) for each in self._score(completion_ids, task)]

        reward.__name__ = name
        return reward

    def _score(self, completions: Completions, tasks: Sequence[str]) -> list[Outcome]:
        if self._last is None or self._last[0] is not completions:
            replies = [self._reply(task, ids) for task, ids in zip(tasks, completions, strict=True)]
            self._last = (completions, self._client.score(replies))
        return self._last[1]

    def _reply(self, task: str, ids: list[int]) -> Reply:
        # TRL's own `completions` have had their tool calls and thoughts taken out.
        text = self._tokenizer.decode(ids, skip_special_tokens=True)
        return Reply(task, text, "stop" if ids and ids[-1] in self._stops else "length")
