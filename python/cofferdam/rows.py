"""The served tasks as a data set."""

from collections.abc import Iterator
from typing import TypedDict

from cofferdam.client import Client
from cofferdam.shapes import Message


class Row(TypedDict):
    """Each trainer reads its own columns, and ignores the rest."""

    task: str
    prompt: list[Message]
    env_class: str
    data_source: str
    agent_name: str
    reward_model: dict[str, str]


def rows(client: Client) -> Iterator[Row]:
    for each in client.tasks():
        yield Row(
            task=each["task"],
            prompt=client.prompt(each["task"]),
            env_class="cofferdam",
            data_source=each["kind"],
            agent_name="cofferdam",
            reward_model={"style": "rule", "ground_truth": each["task"]},
        )
