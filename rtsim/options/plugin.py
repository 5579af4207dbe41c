"""How a planner or gate is written on the command line: `name[key=value,...]`, and `a+b`."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal

from msgspec.structs import replace

from rtsim import registry
from rtsim.episode.spec import HANDOVERS, REMEDY_FIELDS, FaultSpec, PeerSpec, SensorSpec
from rtsim.errors import InputError, unknown
from rtsim.options.brackets import (
    Parsers,
    parse_flag,
    parse_settings,
    split,
    split_settings,
    with_settings,
)
from rtsim.options.latency import parse_latency
from rtsim.redaction import has_path_token
from rtsim.units import parse_amount, parse_duration
from rtsim.wire.curve import read_pair, read_public

Role = Literal["planner", "gate"]

FORMS: dict[Role, registry.Kind] = {"planner": "form", "gate": "gate_form"}

MAX_CHAIN = 8
GATE_DEADLINE_S = 10.0
MEANWHILE_PERIOD = "100ms"

_EVERY_TICK_S = 1e-6
_SLOWEST_HZ = 0.01
_LONGEST_LABEL = 40
_MOST_GROWTH_M = 50.0
_SECRETS = ("api_key", "api_token", "password", "secret")


def _positive(text: str) -> float:
    if (seconds := parse_duration(text)) == 0:
        raise InputError("it must be more than zero")
    return seconds


def _count(text: str) -> int:
    if not (text.isascii() and text.isdigit() and len(text) < 7):
        raise InputError(f"{text!r} is not a whole number from 0 to 999999")
    return int(text)


def _rate(text: str) -> float:
    if (rate_hz := parse_amount(text, "rate")) < _SLOWEST_HZ:
        raise InputError(f"it must be at least {_SLOWEST_HZ} Hz")
    return rate_hz


def _backend(text: str) -> str:
    if text not in ("asyncio", "trio"):
        raise InputError(f"{text!r} is neither asyncio nor trio")
    return text


def _label(text: str) -> str:
    if len(text) > _LONGEST_LABEL or not re.fullmatch(r"\w[\w .()-]*", text):
        raise InputError(f"write up to {_LONGEST_LABEL} letters, digits, spaces and _ . ( ) -")
    return text


def _growth(text: str) -> float:
    sign = -1 if text.startswith("-") else 1
    if (metres := parse_amount(text.removeprefix("-"), "length")) > _MOST_GROWTH_M:
        raise InputError(f"it must be within {_MOST_GROWTH_M:g} m")
    return sign * metres


def _category(text: str) -> int:
    if text not in ("0", "1", "2"):
        raise InputError(f"{text!r} is not a stop category; write 0, 1 or 2")
    return int(text)


def _lead(text: str) -> float | None:
    try:
        return None if text.lower() == "auto" else parse_duration(text)
    except InputError as error:
        raise InputError(f"{error}, or auto") from None


def _handover(text: str) -> str:
    if text.lower() not in HANDOVERS:
        raise unknown("handover", text, HANDOVERS)
    return text.lower()


def _meanwhile(text: str) -> PeerSpec | None:
    """A planner that also takes a `period`, which is no setting of its own."""
    target, pairs = split_settings(text)
    if not target:
        raise InputError("name a planner, as in meanwhile=reflex")
    if target == "none":
        return None
    period = {"period": pairs.pop("period", MEANWHILE_PERIOD)}
    timing = parse_settings(period, SETTINGS["gate"], text)
    spec = parse_peer(with_settings(target, **pairs) if pairs else target, "planner")
    if spec.remedied or spec.stream:
        raise InputError(
            "it is asked only at rest, and answers at once; give it no remedy or stream"
        )
    if spec.alias:
        raise InputError("it has no row of its own; label the planner that it drives for")
    return replace(spec, label=text, **timing)


_COMMON: Parsers = {
    "label": ("alias", _label),
    "deadline": ("deadline_s", _positive),
    "retries": ("retries", _count),
    "warmup": ("warmup", parse_flag),
    "async": ("backend", _backend),
    "server_key": ("server_key", str),
    "client_key": ("client_key", str),
}
SETTINGS: dict[Role, Parsers] = {
    "planner": {
        **_COMMON,
        "latency": ("latency", parse_latency),
        "lead": ("lead_s", _lead),
        "meanwhile": ("meanwhile", _meanwhile),
        "recheck": ("recheck", parse_flag),
        "predict": ("predict", parse_flag),
        "handover": ("handover", _handover),
        "stream": ("stream", parse_flag),
    },
    "gate": {
        **_COMMON,
        "latency": ("latency", lambda text: parse_latency(text, "gate")),
        "period": ("period_s", _positive),
        "lease": ("lease_s", _positive),
        "inline": ("inline", parse_flag),
    },
}
"""The settings that rtsim reads itself. The plug-in gets the rest."""

_SENSOR: Parsers = {
    "sensor.noise": ("noise_m", lambda text: parse_amount(text, "length")),
    "sensor.velocity_noise": ("velocity_noise_m_s", lambda text: parse_amount(text, "speed")),
    "sensor.rate": ("rate_hz", _rate),
    "sensor.delay": ("delay_s", parse_duration),
    "sensor.padding": ("padding_m", lambda text: parse_amount(text, "length")),
    "sensor.device": ("device", str),
    "sensor.grow": ("grow_m", _growth),
}
_STOP: Parsers = {"stop.category": ("stop_category", _category)}
_FAULT: Parsers = {
    "fault.hang": ("hang_s", parse_duration),
    "fault.dropout": ("dropout_s", parse_duration),
}
"""A gate's faults. No keyword argument has a dot, so these take no name away from a plug-in."""
_DOTTED = _SENSOR | _STOP | _FAULT


def parse_peer(text: str, role: Role) -> PeerSpec:
    """The planner or gate that `text` names, with its settings checked. Its code is not loaded."""
    target, pairs = split_settings(text)
    fields: dict[str, Any] = {"deadline_s": GATE_DEADLINE_S} if role == "gate" else {}
    if ":" not in target and not target.endswith(".py"):
        # A warm-up call is free for ours, and it is when their kernels are loaded.
        fields["warmup"] = registry.is_built_in(registry.find(role, target))
    for key in pairs:
        if key.lower() in _SECRETS:
            raise InputError(f"settings are stored with the run; pass {key} in the environment")
    if has_path_token(pairs.get("base_url", "")):
        raise InputError(
            "settings are stored with the run, and the path of base_url has what may be a key; "
            "pass the address in the environment, as in OPENAI_BASE_URL"
        )
    if dotted := {key: pairs.pop(key) for key in list(pairs) if "." in key}:
        fields |= _dotted(dotted, role, text)
    options = {key: value for key, value in pairs.items() if key not in SETTINGS[role]}
    fields |= _own_settings(pairs, role, text)
    spec = PeerSpec(label=_unlabelled(text), target=target, options=options, **fields)
    if spec.alias and spec.alias.lower() != target and is_taken(spec.alias.lower(), role):
        raise InputError(f"{text!r} would pass for {spec.alias}; give it another label")
    if spec.remote and options:
        raise InputError(f"{text!r} runs elsewhere; set {', '.join(options)} where it is started")
    if spec.remote and spec.inline:
        raise InputError(f"{text!r} runs elsewhere, so it cannot be inline")
    if keys := {"server_key", "client_key"} & set(spec.given):
        if len(keys) == 1 or not spec.remote:
            example = "tcp://HOST:PORT[server_key=SERVER.key,client_key=CLIENT.key_secret]"
            raise InputError(f"{text!r}: the two keys go together, on an address: {example}")
        read_public(pairs["server_key"])
        read_pair(pairs["client_key"])
    source_file(spec)
    return spec


def parse_remedies(label: str) -> PeerSpec:
    """A stored planner with its remedies and no other setting, so its files need not exist."""
    target, pairs = split_settings(label)
    remedies = {key: value for key, value in pairs.items() if key in REMEDY_FIELDS}
    return PeerSpec(label=label, target=target, **_own_settings(remedies, "planner", label))


def _own_settings(pairs: dict[str, str], role: Role, text: str) -> dict[str, Any]:
    """The fields of a `PeerSpec` for the settings that rtsim reads, and for those they imply."""
    given = tuple(key for key in pairs if key in SETTINGS[role])
    fields = parse_settings(pairs, SETTINGS[role], text)
    if fields.get("inline") and "period" not in given:
        fields["period_s"], given = _EVERY_TICK_S, (*given, "period")
    if fields.get("handover", "wait") != "wait" and "lead" not in given:
        fields["lead_s"], given = None, (*given, "lead")
    return fields | {"given": given}


def _unlabelled(text: str) -> str:
    target, pairs = split_settings(text)
    if pairs.pop("label", None) is None:
        return text
    return with_settings(target, **pairs) if pairs else target


def is_taken(name: str, role: Role) -> bool:
    """Whether a name already stands for a planner or gate, or for having none."""
    return name in ("none", "no gate") or name in registry.entries(role)


def refuse_shared_labels(named: Iterable[tuple[str, str]], advice: str) -> None:
    """Raise `InputError` if one label is of two things. Each pair is a label and what it is of."""
    first: dict[str, str] = {}
    for name, text in named:
        other = first.setdefault(name, text)
        if other != text and split_settings(other) != split_settings(text):
            raise InputError(f"{other} and {text} are both called {name!r}; {advice}")


def with_defaults(spec: PeerSpec, defaults: dict[str, str], role: Role) -> PeerSpec:
    """Take a peer's own defaults for what the user left unset. It has no say in its latency."""
    fixed = (*spec.given, "latency", "inline", "server_key", "client_key", "meanwhile", "label")
    unset = {key: value for key, value in defaults.items() if key not in fixed}
    return replace(spec, **parse_settings(unset, SETTINGS[role], spec.label))


def check_remedies(spec: PeerSpec) -> None:
    """Refuse remedies that cannot work together, once a planner's own defaults are known."""
    if spec.stream and (spec.recheck or spec.meanwhile or spec.handover != "wait"):
        raise InputError(
            f"{spec.label} is streamed, so each answer plays as it lands and there is no wait; "
            "for recheck, meanwhile or handover, give it another `thinking`"
        )


def _dotted(pairs: dict[str, str], role: Role, label: str) -> dict[str, Any]:
    for key in pairs:
        if role != "gate":
            raise InputError(f"{key} in {label!r}: only a gate has a {key.split('.')[0]} to set")
        if key not in _DOTTED:
            raise unknown("setting", key, _DOTTED)
    sensor, fault = parse_settings(pairs, _SENSOR, label), parse_settings(pairs, _FAULT, label)
    specs = {"sensor": SensorSpec(**sensor) if sensor else None, "fault": FaultSpec(**fault)}
    return specs | parse_settings(pairs, _STOP, label)


def parse_chain(text: str) -> tuple[PeerSpec, ...]:
    """The gates of `a+b`, in order. `none` has none."""
    if text == "none":
        return ()
    parts = split(text, "+")
    if len(parts) > MAX_CHAIN:
        raise InputError(f"a chain of {len(parts)} gates is over the limit of {MAX_CHAIN}")
    return tuple(parse_peer(part, "gate") for part in parts)


def form_of(target: str, role: Role) -> str | None:
    """The registered form, such as `openai`, that a name starts with."""
    form, colon, _ = target.partition(":")
    return form if colon and form in registry.entries(FORMS[role]) else None


def is_self_contained(text: str, role: Role) -> bool:
    """Whether a planner or gate, as it is written, is a built-in one that opens and calls nothing.

    A class that also has a form, as models and learned policies do, takes a path or an address. So
    may any planner's own settings. Those of a gate with no form are amounts and names.
    """
    target, pairs = split_settings(text)
    if not registry.is_ours(role, target) or pairs.get("latency", "").startswith("trace:"):
        return False
    if role == "planner" and pairs.keys() - SETTINGS[role].keys():
        return False
    if pairs.get("meanwhile", "none") != "none" and not is_self_contained(pairs["meanwhile"], role):
        return False
    forms = registry.entries(FORMS[role]).values()
    return all(form.value != registry.find(role, target).value for form in forms)


def source_file(spec: PeerSpec) -> Path | None:
    """The file that a `FILE.py:NAME` names, which must exist."""
    if spec.target.endswith(".py"):
        raise InputError(f"name the function or class too, as in {spec.target}:NAME")
    file = spec.target.rpartition(":")[0]
    if form := form_of(spec.target, "planner"):
        file = file.removeprefix(f"{form}:")
    if spec.remote or not file.endswith(".py"):
        return None
    if not (path := Path(file).expanduser()).is_file():
        raise InputError(f"there is no file {file} (named by {spec.label!r})")
    return path


def weight_files(spec: PeerSpec) -> list[Path]:
    """The safetensors that a planner's `FORM:PATH` names, as the file itself or as its folder.

    A model gate has a planner's name after its own form.
    """
    target = spec.target.partition(":")[2] if form_of(spec.target, "gate") else spec.target
    place = target.partition(":")[2]
    if not (place and form_of(target, "planner")):
        return []
    try:
        path = Path(place).expanduser()
        return [path] if path.is_file() else sorted(path.glob("*.safetensors"))
    except (OSError, RuntimeError):
        return []  # it is no path, as with a model's name
