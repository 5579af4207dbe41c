"""A language model that is shown an observation, and picks one of several words."""

import math
from collections.abc import Collection
from typing import ClassVar, NamedTuple
from urllib.parse import urlsplit

from planners.models.catalogue import CatalogueEntry, Price, look_up
from planners.models.clients.apis import choose_client
from planners.models.clients.client import Client
from planners.models.clients.question import Completion, Question, RequestSettings
from planners.models.prompt import Prompt, transcript
from planners.models.providers import PROVIDERS, EndpointSettings, MissingKeyError
from planners.models.reply_parsing import UnreadableError, is_one_object, read_choice
from planners.models.scene_text import compile_scene_text
from rtsim.answer import Estimate, Exchange, Needs
from rtsim.errors import InputError
from rtsim.sensing import Camera, EpisodeInfo, Observation

_TYPICAL_INPUT_TOKENS = 1500
_TYPICAL_OUTPUT_TOKENS = 500


class Picked(NamedTuple):
    """The word that a model picked, and the exchange that gave it."""

    word: str | None
    exchange: Exchange
    invalid: str | None = None
    """Why there is no word."""


class Chooser:
    """What a model planner and a model gate share. See docs/reference/models.md."""

    key: ClassVar[str]
    question: ClassVar[str]
    """The one property of the answer, and what it asks."""
    offline_command: ClassVar[str]
    prefix: ClassVar[str] = ""
    """What `name` has before a short name or `PROVIDER:MODEL`."""
    prompt_file: ClassVar[str] = ""
    last_word: ClassVar[bool] = False
    """Whether an answer counts only as the last thing said, outside all reasoning."""

    def __init__(
        self,
        name: str,
        /,
        *,
        effort: str = "",
        api: str = "",
        base_url: str = "",
        key_env: str = "",
        answers_as: str = "",
        prompt: str = "",
        schema: bool = True,
        max_tokens: int | None = None,
        price_in: float | None = None,
        price_out: float | None = None,
    ) -> None:
        entry = look_up(name.removeprefix(self.prefix))
        if max_tokens is not None and (type(max_tokens) is not int or max_tokens < 1):
            raise InputError(f"max_tokens must be a whole number above 0, not {max_tokens!r}")
        self._endpoint = EndpointSettings(entry.provider, base_url, key_env)
        self._settings = RequestSettings(
            entry.model, effort or entry.effort, max_tokens, schema, answers_as or None
        )
        self._client_type = choose_client(self._endpoint, api)
        self._client_type.check(self._settings)
        self._prompt = Prompt(prompt or self.prompt_file)
        # What the provider charges, and how long it takes, say nothing of another server.
        published = CatalogueEntry(entry.provider, entry.model) if base_url else entry
        self._price = _price(price_in, price_out, published.price)
        self._client: Client | None = None
        self._server: str | None = None
        self._observe = "text"
        self.needs = Needs(
            cameras=(Camera(native=True),),
            defaults={"deadline": "300s", "warmup": "false"},
            estimate=_estimate(published, self._price, self._settings),
            service=self._endpoint.service(),
        )

    def connect(self) -> None:
        self._connected()
        compile_scene_text()

    async def reset(self, episode: EpisodeInfo) -> None:
        self._observe = episode.observe
        sample = Question(("text", b"picture"), self._schema(["one", "other"]))
        await self._connected().warm(sample)

    async def pick(self, observation: Observation, words: Collection[str]) -> Picked:
        parts = self._prompt.parts(observation, self._observe)
        client = self._connected()
        completion = await client.ask(Question(parts, self._schema([*words])))
        used_in, used_out = completion.input_tokens, completion.output_tokens
        cost_usd = None
        if self._price and used_in is not None and used_out is not None:
            cost_usd = self._price.cost_usd(used_in, used_out)
        exchange = Exchange(
            model=completion.model,
            server=self._server,
            prompt=transcript(parts),
            reply=client.redact(completion.text),
            input_tokens=used_in,
            output_tokens=used_out,
            cost_usd=cost_usd,
        )
        try:
            return Picked(self._read(completion, words), exchange)
        except UnreadableError as error:
            return Picked(None, exchange, invalid=client.redact(str(error)))

    def _read(self, completion: Completion, words: Collection[str]) -> str:
        if completion.flaw:
            raise UnreadableError(completion.flaw)
        # A server that expects reasoning from a model that does none files the answer under it.
        if completion.is_reasoning and (self.last_word or not is_one_object(completion.text)):
            raise UnreadableError(
                "the server put the whole reply in reasoning_content; if the model did answer, "
                "turn off or change the server's reasoning parser"
            )
        return read_choice(completion.text, self.key, words, self.last_word)

    def _connected(self) -> Client:
        if self._client is None:
            try:
                endpoint = self._endpoint.resolve()
            except MissingKeyError as error:
                raise InputError(
                    f"it needs a key, and {error}. "
                    f"To try rtsim with no key and no network: {self.offline_command}"
                ) from None
            self._client = self._client_type(endpoint, self._settings)
            own = urlsplit(PROVIDERS[self._endpoint.provider].url)
            self._server = None if endpoint.host == own.netloc else endpoint.host
        return self._client

    def _schema(self, words: list[str]) -> dict[str, object]:
        answer = {"type": "string", "description": self.question, "enum": words}
        return {
            "type": "object",
            "properties": {self.key: answer},
            "required": [self.key],
            "additionalProperties": False,
        }


def _price(price_in: float | None, price_out: float | None, listed: Price | None) -> Price | None:
    if price_in is None and price_out is None:
        return listed
    if price_in is None or price_out is None:
        raise InputError("give both price_in and price_out, in dollars a million tokens")
    for name, price in (("price_in", price_in), ("price_out", price_out)):
        if type(price) not in (int, float) or not 0 <= price < math.inf:
            raise InputError(f"{name} must be 0 or more dollars a million tokens, not {price!r}")
    return Price(price_in, price_out)


def _estimate(entry: CatalogueEntry, price: Price | None, settings: RequestSettings) -> Estimate:
    latency = "no published latency"
    if entry.latency_s is not None:
        latency = "RT-SAFE's mean latency"
        if settings.effort != entry.effort:
            latency += f", which was not measured at {settings.effort} effort"
    if price is None:
        basis = f"{latency}; no known price (set price_in and price_out)"
        return Estimate(latency_s=entry.latency_s, cost_usd=None, basis=basis)
    tokens_out = min(_TYPICAL_OUTPUT_TOKENS, settings.max_tokens or _TYPICAL_OUTPUT_TOKENS)
    return Estimate(
        latency_s=entry.latency_s,
        cost_usd=price.cost_usd(_TYPICAL_INPUT_TOKENS, tokens_out),
        basis=f"{latency}; assuming {_TYPICAL_INPUT_TOKENS} tokens in and {tokens_out} out a call, "
        f"at ${price.input:g} and ${price.output:g} a million",
    )
