"""What a plug-in that calls out to a service can tell rtsim besides its action or verdict."""

from typing import Literal

import msgspec

from rtsim.action import Action
from rtsim.sensing import Camera
from rtsim.verdict import Verdict


class Exchange(msgspec.Struct, frozen=True, omit_defaults=True, kw_only=True):
    """One call to a model, for the record. What is not known is None."""

    model: str | None = None
    """The version that the reply named."""
    server: str | None = None
    """The host that answered, if it was not the provider's own."""
    prompt: str | None = None
    reply: str | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost_usd: float | None = None


class Answer(msgspec.Struct, frozen=True):
    """`plan` may return this in place of an action."""

    action: Action | str | None
    exchange: Exchange | None = None
    invalid: str | None = None
    """Why there is no action: the model refused, was cut short, or named nothing on offer."""


class Judgement(msgspec.Struct, frozen=True):
    """`review` may return this in place of a verdict."""

    verdict: Verdict | None
    exchange: Exchange | None = None
    invalid: str | None = None
    """Why there is no verdict, which then counts as a stop."""


class Outage(msgspec.Struct, frozen=True, omit_defaults=True):
    message: str
    retry_after_s: float | None = None
    lasting: bool = False
    """Waiting will not mend it, as with a refused key. The whole run stops."""


class OutageError(Exception):
    """The service failed, and not the model: a rate limit, a 500, a dropped connection."""

    def __init__(
        self, message: str, retry_after_s: float | None = None, lasting: bool = False
    ) -> None:
        super().__init__(message)
        self.outage = Outage(message, retry_after_s, lasting)


class Estimate(msgspec.Struct, frozen=True, kw_only=True):
    """What one call is expected to take, for `--dry-run` and `--max-cost`."""

    latency_s: float | None
    cost_usd: float | None
    """None if the price is unknown."""
    basis: str = ""
    """The assumptions, in words."""


class Service(msgspec.Struct, frozen=True):
    """Where a plug-in's calls go. It is stored with the run, so it holds no key."""

    name: str
    """What `--concurrency` calls it. Plug-ins that give one name share a limit."""
    host: str = ""
    url_hash: str = ""
    """`--resume` refuses a change to any of these."""


class Needs(msgspec.Struct, frozen=True, omit_defaults=True, kw_only=True):
    """What a plug-in tells rtsim before anything runs, through its attribute `needs`."""

    cameras: tuple[Camera, ...] = ()
    text_will_do: bool = True
    """Whether it can plan without them, under `--observe text`."""
    defaults: dict[str, str] = {}
    """Its own defaults for the settings that rtsim reads, as in `{"deadline": "300s"}`."""
    estimate: Estimate | None = None
    """Given by a plug-in that is paid for by the call."""
    service: Service | None = None
    observe: Literal["image", "text", "both"] | None = None
    """A planner's own default for `--observe`."""
    worlds: tuple[str, ...] = ()
    """Those that it works in, if not all. A run in any other is refused."""
