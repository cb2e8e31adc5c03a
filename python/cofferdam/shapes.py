"""What the rewards API takes and gives."""

from dataclasses import dataclass
from typing import Literal, TypedDict

Finish = Literal["stop", "length"]


class Message(TypedDict):
    role: str
    content: str


class Call(TypedDict):
    name: str
    arguments: str


class Task(TypedDict):
    task: str
    kind: str


@dataclass(frozen=True)
class Reply:
    """A model's raw text for a task's prompt. One that was cut short, with the finish "length", is masked."""

    task: str
    reply: str
    finish: Finish = "stop"


@dataclass(frozen=True)
class Answer:
    """A finished answer, or a unified diff."""

    task: str
    answer: str


@dataclass(frozen=True)
class Outcome:
    task: str
    reward: float | None
    """The verifier's 1 or 0. None when a budget or a failure of Cofferdam's ended it, which must not train as 0."""
    stop: str
    detail: str
    signals: dict[str, float]
    sarif: object = None

    @property
    def masked(self) -> bool:
        return self.reward is None


@dataclass(frozen=True)
class State:
    episode: str
    task: str
    turn: int
    messages: list[Message]
    """Only those that are new since the last state."""
    tools: list[object]
    max_tokens: int
    grammar: str | None
    outcome: Outcome | None
    """Set once the episode has ended."""
