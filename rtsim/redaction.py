"""Keep keys, and the secrets that an address may hold, out of all that is shown or stored."""

import base64
import functools
import os
import re
from collections.abc import Iterable, Iterator
from urllib.parse import unquote, unquote_plus

HIDDEN = "[key]"
LEAST_KEY = 8
"""The characters in the shortest thing that is taken for a key, or for part of one."""

_LEAST_PATH_TOKEN = 20
_LEAST_WITHIN_WORD = 4
_ADDRESS_VARIABLE = re.compile(r".*_base_url|(?!no_).*_proxy", re.IGNORECASE)
_SECRET_NAME = r"[\w.-]{0,40}?(?:key|token|secret|sig|signature|pass|password|pwd|auth|code)"
_PUBLIC_NAME = "api-version"
_HOST = r"(?:[\w.*-]*+|\[[\da-f:.]++\])(?::[\d*]++)?(?:[/?#,+\[\]'\"\s]|$)"
_LABEL = r"(?!localhost\b)[a-z][\w-]*+"
_PLAIN_SETTING = (
    r" ?(?:[\w.]++=[^:@,\[\]]*+"
    # A version in a path, as in `http://host:8000/model@v2`.
    rf"|[\w.]++=\w++://[\w.-]++(?::\d++)?(?:/[\w./-]*+(?:@{_LABEL})?)?"
    # A name with a tag, as in `ckpt@step:1000`, unless the setting is named as an address.
    rf"|(?![\w.]*(?:ur[li]|host|server|addr|address|endpoint|proxy)=)[\w.]++=[\w./~-]++@{_LABEL}:\d++"
    r")(?:,|(?=\]))"
)
# Before Python 3.11.5, a possessive quantifier on a group can match wrongly, so they are atomic.
_USER = re.compile(
    # After a scheme, unless a plain host comes first: the @ is then another setting's.
    rf"(://)(?!@|{_HOST})[^\s/@:]*+(?::[^@\s]{{0,999}}+)?(?>(?:@[^\s@/]*+(?=@))*)(?=@)"
    # In a setting such as `base_url`, whatever the password holds and with or without a scheme.
    r"|(url=(?>(?:\w+://)?))[^\s,\[\]/:]*+:[^\n,\[\]]{0,999}(?=@)"
    # Before a host with a port, or an IP address. Any other @ may be part of a model's name.
    r"|(?<![^\s/=\['\"])[^\s/=\[\]'\"]+(?=@(?:[\w.-]+:\d+|\d+(?:\.\d+){3})\b)"
    # Whole settings from the bracket on, so no piece of a password. They are stepped over.
    rf"|(?P<plain>\[(?>(?:{_PLAIN_SETTING})+))",
    re.IGNORECASE,
)
_SECRET_FIELD = re.compile(rf"([?&#]{_SECRET_NAME}=)[^\s&'\"\[\]]+", re.IGNORECASE)
_QUERY = re.compile(r"((?:://|url=)[^\s?#,\]]{0,999}+\?|url=[^\s?#,\]]{0,999}+#)[^\s'\"\[\]]+")
_KEY_SETTING = re.compile(
    r"([\[, ](?:key_env=(?![A-Z_][A-Z0-9_]*\b)|(?:api_key|(?:api_)?(?:token|secret|password))="
    # Not the function in a traceback's `max(choices, key=self.score)`.
    r"|key=(?!(?:[^\[\]\n]|\[[^\[\]\n]*+\]){0,200}\))))"
    rf"[^\s,'\"\[\]]{{{LEAST_KEY},}}"
)
_TOKEN = re.compile(rf"[^\W_]{{{_LEAST_PATH_TOKEN},}}|\w{{8}}(?:-\w{{4}}){{3}}-\w{{12}}")
_RESOURCE_ID = re.compile(r"/(?:accounts|projects|deployments|endpoints)/[^/]+")
_PARTS = re.compile(r"(?:\w+://)?(?:([^/?#]*)@)?[^/?#]*([^?#]*)\??([^#]*)")


def holds_secret(text: str) -> bool:
    """Whether there is an address in `text` with a user, a password, or a key in its query."""
    has_user = any(not match["plain"] for match in _USER.finditer(text))
    return has_user or bool(_SECRET_FIELD.search(text))


def has_path_token(address: str) -> bool:
    """Whether an address's path has a UUID, or a long run of letters and digits, as a key does.

    The step after one such as `accounts` says what it is, and is no key.
    """
    parts = _PARTS.match(address.strip())
    assert parts is not None  # every part is optional
    return any(re.search(r"\d", run) for run in _TOKEN.findall(_RESOURCE_ID.sub("", parts[2])))


def mask_addresses(text: str) -> str:
    """`text` without the user, the password or the query of any address, or a key setting."""
    text = _USER.sub(lambda match: match["plain"] or match.expand(rf"\1\2{HIDDEN}"), text)
    for pattern in (_QUERY, _SECRET_FIELD, _KEY_SETTING):
        text = pattern.sub(rf"\1{HIDDEN}", text)
    return text


def redact(text: str, *keys: str) -> str:
    """`text` with its addresses masked, and with no secret in it, however a server has written it.

    The secrets are `keys`, and those in the addresses of this environment's services and proxies.
    """
    addresses = (os.environ[name] for name in os.environ if _ADDRESS_VARIABLE.fullmatch(name))
    secrets = frozenset(filter(None, [*keys, *_secrets_in(addresses)]))
    # The parts that are hidden already are left, so that hiding twice changes nothing.
    parts = text.split(HIDDEN)
    if secrets:
        parts = [_any_spelling(secrets).sub(HIDDEN, part) for part in parts]
    return mask_addresses(HIDDEN.join(parts))


def _secrets_in(addresses: Iterable[str]) -> Iterator[str]:
    for address in addresses:
        parts = _PARTS.match(address.strip())
        assert parts is not None  # every part is optional
        login, path, query = parts.groups("")
        if login:
            user, _, password = map(unquote, login.partition(":"))
            yield from (password, user if len(user) >= LEAST_KEY or not password else "")
            basic = f"{user}:{password}".encode(errors="replace")
            yield base64.b64encode(basic).decode().rstrip("=")
        for step in map(unquote, path.split("/")):
            if len(step) >= _LEAST_PATH_TOKEN and re.search(r"\d", step):
                yield step
        for field in query.split("&"):
            name, equals, value = map(unquote_plus, field.partition("="))
            value = value if equals else name
            named = re.fullmatch(_SECRET_NAME, name, re.IGNORECASE)
            if named or (len(value) >= LEAST_KEY and name != _PUBLIC_NAME):
                yield value


@functools.lru_cache(maxsize=8)
def _any_spelling(secrets: frozenset[str]) -> re.Pattern[str]:
    """Matches each secret, or its start, since servers and messages cut long text short."""
    whole, starts = [], []
    for secret in sorted(secrets, key=lambda secret: (-len(secret), secret)):
        letters = list(map(_spellings, secret))
        if len(secret) < _LEAST_WITHIN_WORD:
            whole.append(rf"(?:(?<![^\W_])|(?<=%..)){''.join(letters)}(?![^\W_])")
        else:
            whole.append("".join(letters))
        if len(secret) > LEAST_KEY:
            rest = (f"(?>{letter}?)" for letter in letters[LEAST_KEY:])
            starts.append("".join([*letters[:LEAST_KEY], *rest]))
    return re.compile("|".join(whole + starts), re.IGNORECASE)


def _spellings(letter: str) -> str:
    """One character: as it is, percent-encoded once or more, or escaped for JSON or HTML."""
    forms = ["".join(f"%(?:25)*{byte:02x}" for byte in letter.encode(errors="replace"))]
    if not (letter.isascii() and letter.isalnum()):
        forms += [r"&#?\w{2,8};", r"(?:\\{1,4}(?:u[\da-f]{4}|x[\da-f]{2})){1,4}"]
        forms += [r"[ +]|%(?:25)*2[0b]"] * (letter in " +")
        forms += [r"\\{1,7}" + re.escape(letter)]
    return f"(?:{'|'.join([*forms, re.escape(letter)])})"
