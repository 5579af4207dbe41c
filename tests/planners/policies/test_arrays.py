import pickle

import msgpack
import numpy as np
import pytest

from planners.policies.arrays import MismatchError, read_array, unpack
from tests.planners.policies.servers import as_nd, as_npy

VALUES = np.arange(6).reshape(2, 3)


def received(fields):
    return read_array(unpack(msgpack.packb(fields)), "actions")


@pytest.mark.parametrize("write", [as_nd, as_npy])
@pytest.mark.parametrize(
    "array",
    [VALUES, VALUES.astype("<f2"), VALUES.astype(">f8"), np.asfortranarray(VALUES, "<f4")],
    ids=["integers", "halves", "big-endian", "column-major"],
)
def test_both_of_groots_encodings_give_the_same_numbers(write, array):
    assert received(write(array)).tolist() == [[0, 1, 2], [3, 4, 5]]


class Touch:
    def __init__(self, file):
        self.file = file

    def __reduce__(self):
        return self.file.touch, ()


def test_an_object_array_is_refused_and_never_unpickled(tmp_path):
    array = np.array([Touch(tmp_path / "unpickled")])
    data = pickle.dumps(array)
    for fields in (
        as_npy(array),
        {b"nd": True, b"type": [["", "|O"]], b"kind": b"O", b"shape": [1], b"data": data},
        {b"__ndarray__": True, b"dtype": "|O", b"shape": [1], b"data": data},
    ):
        with pytest.raises(MismatchError, match=r"'actions'.*object array"):
            received(fields)
    assert not (tmp_path / "unpickled").exists()


@pytest.mark.parametrize(
    "fields",
    [
        as_nd(VALUES) | {b"shape": [10**9, 10**9]},
        as_nd(VALUES) | {b"shape": [-2, -3]},
        as_nd(VALUES) | {b"shape": None},
        as_nd(VALUES) | {b"data": "text"},
        as_nd(VALUES.astype(complex)),
        {b"nd": True},
        as_npy(VALUES) | {"as_npy": as_npy(VALUES)["as_npy"][:-8]},
        as_npy(VALUES) | {"as_npy": as_npy(VALUES)["as_npy"][:30]},
        [[0.0, 1.0]],
    ],
)
def test_a_damaged_array_is_refused_by_name(fields):
    with pytest.raises(MismatchError, match="'actions'"):
        received(fields)


def test_bytes_that_are_not_msgpack_are_refused():
    with pytest.raises(MismatchError, match="ERROR"):
        unpack(b"ERROR")
