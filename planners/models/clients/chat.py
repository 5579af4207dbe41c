"""Chat Completions, as OpenRouter and local servers speak it."""

from typing import Annotated, Any

import msgspec

from planners.models.clients import failures
from planners.models.clients.client import Client, Tokens
from planners.models.clients.question import (
    CUT_SHORT,
    REFUSED,
    Completion,
    Part,
    Question,
    data_url,
)

_FLAWS = {"length": CUT_SHORT, "content_filter": REFUSED}


class _Chunk(msgspec.Struct):
    type: str
    text: str | None = None
    refusal: str | None = None


class _Message(msgspec.Struct):
    content: str | list[_Chunk] | None = None
    refusal: str | None = None
    reasoning_content: Any = None
    reasoning: Any = None


class _Choice(msgspec.Struct):
    message: _Message | None = None
    finish_reason: str | None = None
    error: Any = None


class _Usage(msgspec.Struct):
    prompt_tokens: Tokens = None
    completion_tokens: Tokens = None


class _Chat(msgspec.Struct):
    choices: Annotated[list[_Choice], msgspec.Meta(min_length=1)]
    model: str | None = None
    usage: _Usage | None = None


class ChatClient(Client):
    """The client for Chat Completions."""

    def _resource(self, connection: Any) -> Any:
        return connection.chat.completions

    def _request(self, question: Question) -> dict[str, Any]:
        settings = self._settings
        message = {"role": "user", "content": [_content(part) for part in question.parts]}
        request: dict[str, Any] = {"model": settings.model, "messages": [message]}
        if settings.enforce_schema:
            form = {"name": "answer", "strict": True, "schema": question.schema}
            request["response_format"] = {"type": "json_schema", "json_schema": form}
        if settings.effort:
            request["reasoning_effort"] = settings.effort
        if settings.max_tokens:
            # OpenAI's reasoning models refuse the older name, which is the one all others know.
            name = "max_completion_tokens" if self._endpoint.provider == "openai" else "max_tokens"
            request[name] = settings.max_tokens
        return request

    def _read(self, body: bytes) -> Completion:
        chat = msgspec.json.decode(body, type=_Chat)
        choice, usage = chat.choices[0], chat.usage or _Usage()
        message = choice.message
        if choice.error or choice.finish_reason in ("error", "abort") or message is None:
            raise failures.from_body(self._endpoint, choice.error or "the reply was broken off")
        text, refusal = message.content or "", message.refusal
        if not isinstance(text, str):
            refusal = refusal or "".join(chunk.refusal or "" for chunk in text)
            text = "".join(chunk.text or "" for chunk in text if chunk.type == "text")
        fields = (message.reasoning_content, message.reasoning)
        reasoning = next((field for field in fields if field and isinstance(field, str)), "")
        is_reasoning = bool(reasoning) and not (refusal or text.strip())
        return Completion(
            refusal or (reasoning if is_reasoning else text),
            chat.model,
            usage.prompt_tokens,
            usage.completion_tokens,
            REFUSED if refusal else _FLAWS.get(choice.finish_reason or ""),
            is_reasoning,
        )


def _content(part: Part) -> dict[str, Any]:
    if isinstance(part, str):
        return {"type": "text", "text": part}
    return {"type": "image_url", "image_url": {"url": data_url(part)}}
