"""The libraries that only a model in this process needs."""

from importlib.util import find_spec

from rtsim.errors import InputError, how_to_install

_EXTRAS = {"local": ("torch", "transformers"), "lora": ("torch", "transformers", "peft")}


def need_extra(extra: str) -> None:
    """Raise `InputError` unless the `local` or the `lora` extra is installed."""
    if not all(map(find_spec, _EXTRAS[extra])):
        raise InputError(f"a model that runs here needs an extra; {how_to_install(extra)}")
