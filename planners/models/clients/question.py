"""What goes to a model and what comes back, the same for every API."""

import base64
from dataclasses import dataclass
from typing import Any, TypeAlias

Part: TypeAlias = str | bytes
"""Text, or a JPEG."""

REFUSED = "the model refused"
CUT_SHORT = "the reply was cut short"


@dataclass(frozen=True)
class RequestSettings:
    """The settings that are the same in every call to a model."""

    model: str
    effort: str | None = None
    max_tokens: int | None = None
    enforce_schema: bool = True
    answers_as: str | None = None
    """Another name by which the server may call this model."""


@dataclass(frozen=True)
class Question:
    """A prompt's parts, and the form that its answer must take."""

    parts: tuple[Part, ...]
    schema: dict[str, Any]
    """The JSON Schema of the answer, which is an object."""


@dataclass(frozen=True)
class Completion:
    """A model's reply, and the tokens that it took."""

    text: str
    model: str | None
    input_tokens: int | None
    output_tokens: int | None
    """The tokens written, reasoning included."""
    flaw: str | None = None
    """Why the text is not to be taken as an answer, whatever it says."""
    is_reasoning: bool = False
    """Whether the server gave no answer, and the text is what it gave as reasoning."""


def encoded(jpeg: bytes) -> str:
    """A JPEG in base64."""
    return base64.b64encode(jpeg).decode("ascii")


def data_url(jpeg: bytes) -> str:
    """A JPEG as a data URL."""
    return f"data:image/jpeg;base64,{encoded(jpeg)}"
