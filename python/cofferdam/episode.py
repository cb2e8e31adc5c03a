"""An episode as plain turns, for trainers whose models read and write only text."""

import json
from collections.abc import Sequence

from cofferdam.client import Client
from cofferdam.shapes import Finish, Message


class Episode:
    """Starts at once. Use it in a `with` block, or close it; an idle one expires on the server."""

    def __init__(self, client: Client, task: str) -> None:
        self._client = client
        self.state = client.reset(task)
        self.messages = fold_tools(self.state.messages, self.state.tools)
        """What the model has not yet been shown."""

    @property
    def done(self) -> bool:
        return self.state.outcome is not None

    @property
    def reward(self) -> float | None:
        """None if the episode is masked, or has not ended."""
        return self.state.outcome.reward if self.state.outcome else None

    def step(self, text: str, *, finish: Finish = "stop", tokens: int | None = None) -> None:
        self.state = self._client.step(self.state, text, finish=finish, tokens=tokens)
        self.messages = fold_tools(self.state.messages)

    def close(self) -> None:
        self._client.close(self.state)

    def __enter__(self) -> "Episode":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def fold_tools(messages: Sequence[Message], tools: Sequence[object] = ()) -> list[Message]:
    """Writes tools and their results as src/model/chat/tool-text.ts does, and so as exported data has them."""
    plain = [
        Message(role="user", content=f"<tool_response>\n{each['content']}\n</tool_response>")
        if each["role"] == "tool"
        else each
        for each in messages
    ]
    if not tools:
        return plain
    manual = "\n".join(
        [
            "These are your tools:\n<tools>",
            *(json.dumps(tool, separators=(",", ":"), ensure_ascii=False) for tool in tools),
            '</tools>\nCall one like this:\n<tool_call>\n{"name": "...", "arguments": {...}}\n</tool_call>',
        ]
    )
    if plain and plain[0]["role"] == "system":
        return [Message(role="system", content=f"{plain[0]['content']}\n\n{manual}"), *plain[1:]]
    return [Message(role="system", content=manual), *plain]
