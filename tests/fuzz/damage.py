"""Strategies that damage what is valid: its bytes, the cells of a table, the values of a tree."""

import copy
import math
import re

from hypothesis import strategies as st

WHOLES = [0, 1, -1, 2, 7, 100, 1000, 2**31, 2**53, 2**63 - 1, -(2**63), 2**64 - 1]
FRACTIONS = [0.0, -0.0, 5e-324, 1e-300, 1e-9, 1e-3, 0.01, 0.5, -0.5, 0.9, 2.0, 99.0, -99.0, 4999.0]
FRACTIONS += [86_400.0, 1e6, 1e18, 1e300, -1e300, 1.7e308, math.inf, -math.inf, math.nan]
WORDS = [
    "",
    " ",
    ".",
    "..",
    "/",
    "~",
    "~nobody/x",
    "\0",
    "a\0b",
    "\x1b[2J",
    "é",
    "<b>&\"'",
    "x" * 300,
]
WORDS += ["0s", "1e-9s", "1e-320s", "1ms", "10min", "24h", "1e308deg", "1e308rad", "-720deg"]
CELLS = ["", "nan", "inf", "-", "1e999", "1e308", "-1e308", "1e19", "1e-320", "0", "-1", "9999999"]
CELLS += [
    "1,5",
    "1.234",
    "1 000",
    '"',
    '""',
    "#",
    "#N/A",
    "x",
    "time",
    "frame",
    "²",
    "\u0663",
    "1_0",
]
CELLS += ["Objects", "Trajectories", "hip", "5ms", "9" * 400]
_BYTES = [b"\0", b"\xff", b"\x7f", b"\x80", b"\xc1", b"\n", b"\r", b'"', b",", b"[", b"\xff\xfe"]
_BYTES += [bytes([kind]) + b"\x7f\xff\xff\xff" for kind in b"\xc6\xdb\xdd\xdf"]  # msgpack's lengths
RUNS = [
    b" ",
    b"\t",
    b"1",
    b"a",
    b",",
    b".",
    b"a.",
    b"1,",
    b"1 ",
    b'"',
    b"#",
    b"\n",
    b"[",
    b"-",
    b"_",
]

numbers = st.sampled_from(FRACTIONS) | st.sampled_from(WHOLES) | st.floats(-10, 10)
words = st.sampled_from(WORDS) | st.text(max_size=8)
values = st.recursive(
    numbers | words | st.booleans(),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(words, inner, max_size=2),
    max_leaves=6,
)


def _index(draw, count):
    """Evenly spread, which hypothesis's own small integers are not."""
    return draw(st.integers(0, 1 << 20)) * 1_000_003 % count


@st.composite
def damaged_bytes(draw, whole):
    data = bytearray(whole)
    for _ in range(draw(st.integers(1, 3))):
        at, new = _index(draw, len(data) + 1), draw(st.sampled_from(_BYTES) | st.binary(max_size=3))
        match draw(st.sampled_from(("overwrite", "overwrite", "insert", "repeat", "drop", "cut"))):
            case "overwrite":
                data[at : at + len(new)] = new
            case "insert":
                data[at:at] = new
            case "repeat":
                data[at:at] = data[at : at + draw(st.integers(1, 40))] * draw(st.integers(1, 300))
            case "drop":
                del data[at : at + draw(st.integers(1, 40))]
            case "cut":
                del data[at:]
    return bytes(data)


@st.composite
def stretched(draw, whole):
    """With a long run of one thing, on which a reader that backtracks takes minutes."""
    at, run = _index(draw, len(whole) + 1), draw(st.sampled_from(RUNS))
    return whole[:at] + run * (100_000 // len(run)) + whole[at:]


@st.composite
def damaged_table(draw, text):
    rows = [re.split("[, ]" if "," not in text else ",", line) for line in text.splitlines()]
    cells = st.sampled_from(CELLS) | numbers.map(repr)
    for _ in range(draw(st.integers(1, 3))):
        row = rows[at := _index(draw, len(rows))]
        column, cell = _index(draw, len(row)), draw(cells)
        match draw(st.sampled_from(("cell", "cell", "column", "scale", "row", "swap", "cut"))):
            case "cell":
                row[column] = cell
            case "column":
                for below in rows[at:]:
                    below[column : column + 1] = [cell]
            case "scale":
                power = draw(st.sampled_from((-320, -12, -3, 3, 9, 18, 305)))
                for below in (other for other in rows if column < len(other)):
                    below[column] += f"e{power}" * below[column][-1:].isdigit()
            case "row":
                rows.insert(at, [cell] * draw(st.integers(1, 9)))
            case "swap":
                rows[at], rows[-1] = rows[-1], row
            case "cut":
                del rows[at + 1 :]
    delimiter = draw(st.sampled_from(",,,;\t "))
    return "".join(delimiter.join(row) + "\n" for row in rows).encode()


def _places(tree):
    for key, value in tree.items() if isinstance(tree, dict) else enumerate(tree):
        yield tree, key
        if isinstance(value, dict | list):
            yield from _places(value)


@st.composite
def damaged_tree(draw, whole, strangers=values):
    """Most changes keep a value's type, so that they reach past the reader's first checks."""
    tree = copy.deepcopy(whole)
    for _ in range(draw(st.integers(1, 2))):
        if not (places := list(_places(tree))):
            break
        parent, key = places[_index(draw, len(places))]
        value, how = parent[key], draw(st.sampled_from(("alike",) * 5 + ("other", "kin", "drop")))
        if how == "drop":
            del parent[key]
        elif how == "other":
            parent[key] = draw(strangers)
        elif how == "alike" and isinstance(value, int | float):
            parent[key] = draw(numbers)
        elif how == "alike" and isinstance(value, str):
            parent[key] = draw(words)
        elif how == "alike" and isinstance(value, list):
            parent[key] = draw(st.sampled_from(([], value[:1], value[::-1], value * 2)))
        else:
            kin = [p[k] for p, k in places if type(p[k]) is type(value)]
            parent[key] = copy.deepcopy(kin[_index(draw, len(kin))])
    return tree
