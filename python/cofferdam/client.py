"""The rewards API, one method for each route."""

import json
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict
from typing import Any, TypeVar
from urllib.parse import quote

from cofferdam.shapes import Answer, Call, Finish, Message, Outcome, Reply, State, Task
from cofferdam.transport import CofferdamError, Transport

T = TypeVar("T")
Json = dict[str, Any]

PAGE = 500
BATCH = 256
# The server takes 16 MiB, with the brackets and commas.
BATCH_BYTES = 15 * 2**20


class Client:
    """Holds no connection, so threads can share it and it can be pickled.

    The address, the token and the authority's certificate default to COFFERDAM_REWARD_URL, COFFERDAM_TOKEN and
    COFFERDAM_CA_FILE. A request has `timeout` seconds, is repeated `retries` times after a lost connection, and waits
    up to `patience` seconds for a busy server. After that it raises: a server that is down must stop the training.
    """

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        ca_file: str | None = None,
        timeout: float = 3600,
        retries: int = 5,
        patience: float = 1800,
    ) -> None:
        self._transport = Transport(
            url=(url or os.environ.get("COFFERDAM_REWARD_URL", "")).strip().rstrip("/"),
            token=(token or os.environ.get("COFFERDAM_TOKEN", "")).strip(),
            ca_file=ca_file or os.environ.get("COFFERDAM_CA_FILE") or None,
            timeout=timeout,
            retries=retries,
            patience=patience,
        )

    def tasks(self) -> Iterator[Task]:
        offset = 0
        while page := self._ask("GET", f"tasks?limit={PAGE}&offset={offset}", None, _tasks):
            yield from page
            offset += len(page)

    def prompt(self, task: str) -> list[Message]:
        """What to ask a model, so that its text can be scored as a `Reply`."""
        return self._ask("GET", f"prompt?task={quote(task, safe='')}", None, lambda body: _messages(body["prompt"]))

    def score(self, items: Iterable[Reply | Answer]) -> list[Outcome]:
        """One outcome for each item, in order."""
        given = [asdict(item) for item in items]
        outcomes: list[Outcome] = []
        for part in list(_batches(given)):
            batch = {"items": part}
            outcomes += self._ask("POST", "score", batch, lambda body: [_outcome(each) for each in body["results"]])
        if [outcome.task for outcome in outcomes] != [item["task"] for item in given]:
            raise CofferdamError(f"{self._transport.url} gave results that do not match the items that were sent.")
        return outcomes

    def reset(self, task: str) -> State:
        return self._ask("POST", "episodes", {"task": task}, _state)

    def step(
        self, state: State, text: str, *, finish: Finish = "stop", tokens: int | None = None, calls: Sequence[Call] = ()
    ) -> State:
        """Answers `state`. Without `calls`, the server looks for tool calls in the text."""
        body = {"turn": state.turn, "text": text, "finish": finish, "tokens": tokens, "calls": list(calls) or None}
        given = {key: value for key, value in body.items() if value is not None}
        return self._ask("POST", f"episodes/{quote(state.episode, safe='')}/step", given, _state)

    def close(self, state: State) -> None:
        """Frees the episode's sandbox. One that is already gone is no error."""
        try:
            self._transport.send("DELETE", f"/api/rewards/episodes/{quote(state.episode, safe='')}")
        except CofferdamError as error:
            if error.status != 404:
                raise

    def _ask(self, method: str, route: str, body: object, read: Callable[[Json], T]) -> T:
        content = self._transport.send(method, f"/api/rewards/{route}", body)
        try:
            return read(json.loads(content))
        except (ValueError, KeyError, TypeError) as error:
            raise CofferdamError(
                f"{self._transport.url} does not answer as Cofferdam's rewards do: {error!r}"
            ) from error


def _batches(items: list[Json]) -> Iterator[list[Json]]:
    batch: list[Json] = []
    room = BATCH_BYTES
    for item in items:
        size = len(json.dumps(item))
        if size > BATCH_BYTES:
            raise CofferdamError(f"An answer to {item['task']} takes {size} bytes as JSON, over {BATCH_BYTES}.")
        if len(batch) == BATCH or size > room:
            yield batch
            batch, room = [], BATCH_BYTES
        batch.append(item)
        room -= size
    if batch:
        yield batch


def _tasks(body: Json) -> list[Task]:
    return [Task(task=each["task"], kind=each["kind"]) for each in body["tasks"]]


def _messages(given: list[Json]) -> list[Message]:
    return [Message(role=each["role"], content=each["content"]) for each in given]


def _outcome(body: Json) -> Outcome:
    return Outcome(
        task=body["task"],
        reward=None if body["masked"] else float(body["reward"]),
        stop=body["stop"],
        detail=body["detail"],
        signals=body["signals"],
        sarif=body.get("sarif"),
    )


def _state(body: Json) -> State:
    return State(
        episode=body["episode"],
        task=body["task"],
        turn=body["turn"],
        messages=_messages(body["messages"]),
        tools=body["tools"],
        max_tokens=body["maxTokens"],
        grammar=body.get("grammar"),
        outcome=_outcome(body["outcome"]) if body["done"] else None,
    )
