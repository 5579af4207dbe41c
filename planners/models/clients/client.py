"""What every API's client does: one request a question, and every failure told apart."""

import contextlib
import dataclasses
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Annotated, Any, ClassVar, TypeAlias

import msgspec

from planners.models.clients import failures
from planners.models.clients.question import Completion, Question, RequestSettings
from planners.models.clients.sdks import import_sdk, open_sdk
from planners.models.model_identity import same_model
from planners.models.providers import Endpoint
from rtsim.errors import unknown

Tokens: TypeAlias = Annotated[int, msgspec.Meta(ge=0, lt=2**31)] | None

_OPENAI_EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")
_WARM_S = 20.0


class Usage(msgspec.Struct, frozen=True):
    """The tokens that a call used, as a reply gives them."""

    input_tokens: Tokens = None
    output_tokens: Tokens = None


class _Envelope(msgspec.Struct):
    error: Any = None


class Client(ABC):
    """A client for one API. The SDK makes each request, but the reply is read here: the SDKs
    check nothing in one, so a page of HTML comes back as a string, and a missing field as None.
    """

    sdk_name: ClassVar[str] = "openai"
    efforts: ClassVar[tuple[str, ...]] = _OPENAI_EFFORTS

    def __init__(self, endpoint: Endpoint, settings: RequestSettings) -> None:
        self._endpoint, self._settings = endpoint, settings
        self._sdk = import_sdk(self.sdk_name)
        self._connection = open_sdk(self._sdk, endpoint)
        self._create = self._resource(self._connection).with_raw_response.create
        self._warmed = False
        self.redact("")  # which compiles its pattern now, and not within a call

    @classmethod
    def check(cls, settings: RequestSettings) -> None:
        """Raise `InputError` for settings that this API cannot meet."""
        if settings.effort and settings.effort not in cls.efforts:
            raise unknown(f"effort for {settings.model}:", settings.effort, cls.efforts)

    async def warm(self, sample: Question) -> None:
        """Do, at no cost, all that would otherwise be counted in the first call's latency."""
        import httpx2

        if not self._warmed:
            # The SDKs inspect their parameters' types on first use. This call stays in memory.
            nowhere = httpx2.MockTransport(lambda _: httpx2.Response(200, json={}))
            async with open_sdk(self._sdk, self._endpoint, nowhere) as offline:
                await self._resource(offline).with_raw_response.create(**self._request(sample))
            self._warmed = True
        with self._as_outage():
            try:
                await self._connection.get(
                    self._endpoint.free_path, cast_to=httpx2.Response, options={"timeout": _WARM_S}
                )
            except self._sdk.APIStatusError as error:
                # A server, or a key, may be able to answer questions but not to list models.
                if error.status_code == 401:
                    raise

    async def ask(self, question: Question) -> Completion:
        """Ask once. Raises `OutageError` if the service failed, or if another model answered."""
        with self._as_outage():
            response = (await self._create(**self._request(question))).http_response
        try:
            if error := msgspec.json.decode(response.content, type=_Envelope).error:
                raise failures.from_body(self._endpoint, error)
            completion = self._read(response.content)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            what = "sent something that is not a reply"
            raise failures.outage(self._endpoint, what, response.text) from None
        self._check_identity(completion.model)
        # The name itself is the one that was asked for, but any folder before it is the server's.
        folder, slash, name = (completion.model or "").rstrip("/").rpartition("/")
        return dataclasses.replace(completion, model=self.redact(folder) + slash + name or None)

    def redact(self, text: str) -> str:
        """Text from the server, fit to store. A reply is read first, since this may alter it."""
        return self._endpoint.redact(text)

    @abstractmethod
    def _resource(self, connection: Any) -> Any:
        """The part of the SDK's client whose `create` asks."""

    @abstractmethod
    def _request(self, question: Question) -> dict[str, Any]:
        """The arguments of that `create`."""

    @abstractmethod
    def _read(self, body: bytes) -> Completion:
        """The completion in a reply. May raise `msgspec.DecodeError` or `OutageError`."""

    def _check_identity(self, named: str | None) -> None:
        asked = self._settings.model
        if named and named != self._settings.answers_as and not same_model(asked, named):
            what = (
                f"was asked for {asked}, but another model answered "
                "(if it is the same one, give its name as answers_as=)"
            )
            raise failures.outage(self._endpoint, what, named, lasting=True)

    @contextlib.contextmanager
    def _as_outage(self) -> Iterator[None]:
        # The SDK's own error is dropped from the chain, since it may quote the key.
        try:
            yield
        except self._sdk.APIStatusError as error:
            response = error.response
            raise failures.from_status(
                self._endpoint, response.status_code, response.headers, response.text
            ) from None
        except self._sdk.APIConnectionError as error:
            what = "could not be reached, or dropped the connection"
            raise failures.outage(self._endpoint, what, str(error.__cause__ or error)) from None
