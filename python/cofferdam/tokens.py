"""Turns as token ids, by the model's own chat template. `template` holds its variables, such as `enable_thinking`."""

from collections.abc import Mapping
from typing import Protocol

from cofferdam.shapes import Message
from cofferdam.transport import CofferdamError

MARK = "cofferdam-reply"


class Tokenizer(Protocol):
    """The part of a Transformers tokenizer that the adapters use."""

    @property
    def eos_token_id(self) -> int: ...
    def apply_chat_template(
        self, messages: list[Message], /, *, tokenize: bool, add_generation_prompt: bool, **template: object
    ) -> str: ...
    def encode(self, text: str, /, *, add_special_tokens: bool) -> list[int]: ...
    def decode(self, ids: list[int], /, *, skip_special_tokens: bool) -> str: ...


def opening_ids(tokenizer: Tokenizer, messages: list[Message], template: Mapping[str, object]) -> list[int]:
    text = tokenizer.apply_chat_template(messages, tokenize=False, add_generation_prompt=True, **template)
    return tokenizer.encode(text, add_special_tokens=False)


def following_ids(
    tokenizer: Tokenizer, reply: list[int], messages: list[Message], template: Mapping[str, object]
) -> list[int]:
    """What goes between `reply` and the next one. Sampled ids are never encoded again, since that can change them."""
    before = [Message(role="user", content="."), Message(role="assistant", content=MARK)]
    text = tokenizer.apply_chat_template(before + messages, tokenize=False, add_generation_prompt=True, **template)
    if MARK not in text:
        raise CofferdamError("The chat template drops earlier replies, so it cannot hold an episode of several turns.")
    ids = tokenizer.encode(text.partition(MARK)[2], add_special_tokens=False)
    # The template ends the reply's turn, as a model that stopped by itself already has.
    return ids[1:] if ids[:1] == reply[-1:] else ids
