"""The providers' SDKs, set up to hide no time and to tell a server only what is meant for it."""

import importlib
import os
from types import ModuleType
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from planners.models.providers import Endpoint
from rtsim.errors import InputError, how_to_install

_CONNECT_S = 10.0
# The default of 5 s would add a TLS handshake to every call that follows a long action.
_KEEP_ALIVE_S = 300.0


def import_sdk(name: str) -> ModuleType:
    """A provider's SDK, or an `InputError` that says how to install it."""
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        if error.name != name:
            raise
        remedy = "run: pip install openai" if name == "openai" else how_to_install(name)
        raise InputError(f"the {name} package is not installed; {remedy}") from None


def open_sdk(sdk: ModuleType, endpoint: Endpoint, transport: Any = None) -> Any:
    """An async client. With a `transport`, it uses that and not the network."""
    import httpx2

    limits = httpx2.Limits(max_connections=8, keepalive_expiry=_KEEP_ALIVE_S)
    if endpoint.is_local:  # A client that is given a transport uses no proxy.
        transport = transport or httpx2.AsyncHTTPTransport(limits=limits)
    try:
        http = sdk.DefaultAsyncHttpxClient(
            limits=limits,
            follow_redirects=False,  # A redirect is a hidden second request, to who knows where.
            **({"transport": transport} if transport else {}),
        )
    except (ValueError, httpx2.InvalidURL):  # whose message may quote a part of a password
        names = sorted(name for name in os.environ if name.lower().endswith("_proxy"))
        raise InputError(
            f"the proxy settings in {', '.join(names)} cannot be used; write a proxy as "
            "http://HOST:PORT, and percent-encode any password"
        ) from None
    # The SDKs would put a request's path after the query.
    url = urlsplit(endpoint.url)
    # Given no key, an SDK would look for its provider's.
    key = endpoint.key or "none"
    own = endpoint.provider == sdk.__name__
    return (sdk.AsyncOpenAI if sdk.__name__ == "openai" else sdk.AsyncAnthropic)(
        api_key=key,
        base_url=url._replace(query="", fragment="").geturl(),
        default_query=dict(parse_qsl(url.query, keep_blank_values=True)),
        default_headers=None if own else _without_account(sdk, key),
        max_retries=0,
        # A slow model is not an outage: the engine's deadline alone ends a call.
        timeout=httpx2.Timeout(None, connect=_CONNECT_S),
        http_client=http,
    )


def _without_account(sdk: ModuleType, key: str) -> dict[str, Any]:
    """Headers that cancel those which the SDK takes from the environment for its own provider."""
    lines = os.environ.get(f"{sdk.__name__.upper()}_CUSTOM_HEADERS", "").split("\n")
    names = [line.partition(":")[0].strip() for line in lines if ":" in line]
    return {
        name: f"Bearer {key}" if name.lower() == "authorization" else sdk.Omit()
        for name in ("OpenAI-Organization", "OpenAI-Project", *names)
    }
