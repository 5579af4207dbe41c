"""Typed messages as msgpack. Nothing is ever unpickled."""

import math
from functools import cache
from typing import Any

import msgspec
import numpy as np

MAX_MESSAGE_BYTES = 64 << 20

_DTYPES = {name: np.dtype(name) for name in ("<f8", "<f4", "|u1")}
_FLOAT = _DTYPES["<f8"]
_MOST_AXES, _WHOLE = 32, {int}


class MalformedError(Exception):
    """Bytes that are not the message they should be."""


def encode(message: object) -> bytes:
    return _encoder.encode(message)


def decode(data: bytes, kind: Any) -> Any:
    try:
        return _decoder(kind).decode(data)
    except (msgspec.MsgspecError, UnicodeDecodeError, RecursionError) as error:
        raise MalformedError(str(error)) from None


def _pack(value: object) -> object:
    if isinstance(value, np.ndarray):
        name = "<f8" if value.dtype is _FLOAT else value.dtype.str  # which is slow to spell
        return {"dtype": name, "shape": value.shape, "data": value.tobytes()}
    if isinstance(value, np.generic):
        return value.item()
    raise TypeError(f"a {type(value).__name__} cannot be sent")


def _unpack(_kind: Any, value: Any) -> object:
    try:
        dtype, shape, data = value["dtype"], value["shape"], value["data"]
    except KeyError as error:
        raise ValueError(f"an array lacks {error}") from None
    # Multiplying a shape out would repeat any text or list in it, to any length.
    if len(shape) > _MOST_AXES or not _WHOLE.issuperset(map(type, shape)):
        raise ValueError(f"an array's shape is a list of up to {_MOST_AXES} whole numbers")
    kind = _DTYPES.get(dtype)
    if kind is None or math.prod(shape) * kind.itemsize != len(data):
        raise ValueError("an array's type or shape does not fit its data")
    # A copy, so that a plug-in may write to it and numba sees one kind of array.
    return np.ndarray(shape, kind, bytearray(data))


@cache
def _decoder(kind: Any) -> msgspec.msgpack.Decoder[Any]:
    return msgspec.msgpack.Decoder(kind, dec_hook=_unpack)


_encoder = msgspec.msgpack.Encoder(enc_hook=_pack)
