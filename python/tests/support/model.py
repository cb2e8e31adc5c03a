"""A tokenizer with one token for each character, and a model that says what it is told to."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

END = "\x03"
ENDLESS = "CWE-79 " * 1000


class Characters:
    eos_token = END
    eos_token_id = ord(END)
    name_or_path = "characters"

    def apply_chat_template(
        self,
        messages: Sequence[Mapping[str, object]],
        /,
        *,
        tokenize: bool,
        add_generation_prompt: bool = False,
        **_: object,
    ) -> Any:  # noqa: ANN401
        text = "".join(f"<{each['role']}>{each['content']}{END}\n" for each in messages)
        text += "<assistant>" if add_generation_prompt else ""
        return self.encode(text) if tokenize else text

    def encode(self, text: str, /, *, add_special_tokens: bool = False) -> list[int]:
        return [ord(each) for each in text]

    def decode(self, ids: Iterable[int], /, *, skip_special_tokens: bool = False) -> str:
        return "".join(chr(each) for each in ids if not (skip_special_tokens and each == self.eos_token_id))


TOKENIZER = Characters()


def say(text: str, most: int) -> tuple[list[int], bool]:
    """The ids, and whether they were cut short."""
    ids = TOKENIZER.encode(text + END)
    return ids[:most], len(ids) > most


def written(ids: Sequence[int], mask: Sequence[int]) -> str:
    return TOKENIZER.decode(each for each, kept in zip(ids, mask, strict=True) if kept)
