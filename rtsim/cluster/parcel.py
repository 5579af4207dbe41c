"""Which of the user's files go to the nodes, and how they are found there.

A node lays them out as they lay at home, under a folder of its own. So a relative path needs no
change, and neither does a plug-in that looks beside itself.
"""

import ast
import contextlib
import os
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from msgspec.structs import replace

from rtsim import registry
from rtsim.cluster.messages import Parcel
from rtsim.episode.spec import EpisodeSpec, PeerSpec
from rtsim.errors import InputError
from rtsim.plugins.naming import form_of, source_file
from rtsim.runner.grid import Grid

MAX_BYTES = 256 << 20

_WORDS = re.compile(
    r"(?<![a-z])((api_?)?keys?|token|secrets?|credentials?|password|pem|env|id_(rsa|ed25519|ecdsa))"
    r"(?![a-z])",
    re.IGNORECASE,
)
"""A setting or a file with one of these words in its name is taken to hold a key."""


def pack(grid: Grid, extra: Iterable[str], say: Callable[[str], None]) -> Parcel:
    files = {Path(file) for scenario in grid.scenarios for file in scenario.files.values()}
    linked: dict[Path, Path] = {}
    sent: set[str] = set()
    named: dict[str, str] = {}
    for peer in {(p.target, *p.options.items()): p for p in grid.peers() if not p.remote}.values():
        place, colon, _ = peer.target.rpartition(":")
        if form_of(peer.target, "planner") or form_of(peer.target, "gate"):
            named.setdefault(peer.target.partition(":")[2], "")
        elif file := source_file(peer):
            # Its neighbours are looked for where it really is, and put beside where it is named.
            home, beside = file.resolve().parent, _absolute(file).parent
            imported = _imported(file.resolve(), home, set()) - {file.resolve()}
            linked |= {beside / each.relative_to(home): each for each in imported}
            files.add(beside / file.name)
            sent.add(place)
        elif colon:
            files |= _modules([place], Path.cwd(), set())
        for key, value in peer.options.items():
            named[value] = f"{named.get(value, '')} {key}"
    for text, keys in named.items():
        if not (text and os.path.exists(path := _absolute(text))):  # noqa: PTH110 - never raises
            continue
        if _WORDS.search(keys) or _private(path):
            say(f"{text} is not sent to the nodes, as it may hold a key.")
        elif Path.cwd().is_relative_to(path) or (found := _contents(path)) is None:
            say(f"{text} is not sent to the nodes, as it is too large or the whole working folder.")
        else:
            files |= found
            sent.add(text)
    for text in extra:
        if not (path := _absolute(text)).exists():
            raise InputError(f"--send: there is no file or folder {text}")
        if (found := _contents(path)) is None:
            raise _too_large()
        files |= found
        sent.add(text)
    homes = {file: file for file in files} | linked
    try:
        if sum(home.stat().st_size for home in homes.values()) > MAX_BYTES:
            raise _too_large()
        data = {str(file): home.read_bytes() for file, home in sorted(homes.items())}
    except OSError as error:
        raise InputError(f"cannot send {error.filename}: {error.strerror}") from None
    rooted = {text: str(_absolute(text)) for text in sent if text.startswith(("/", "~"))}
    return Parcel(str(Path.cwd()), data, rooted)


def unpack(parcel: Parcel, mirror: Path) -> Path:
    """Returns the folder to work in."""
    for name, data in parcel.files.items():
        (file := _within(mirror, name)).parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(data)
    (folder := _within(mirror, parcel.folder)).mkdir(parents=True, exist_ok=True)
    return folder


def relocate(spec: EpisodeSpec, mirror: Path, rooted: dict[str, str]) -> EpisodeSpec:
    def moved(text: str) -> str:
        return str(_within(mirror, rooted[text])) if text in rooted else text

    def peer(terms: PeerSpec) -> PeerSpec:
        form, colon, argument = terms.target.partition(":")
        file, colon, name = terms.target.rpartition(":")
        target = f"{moved(file)}:{name}" if file in rooted else f"{form}{colon}{moved(argument)}"
        options = {key: moved(value) for key, value in terms.options.items()}
        return replace(terms, target=target, options=options)

    files = {name: str(_within(mirror, file)) for name, file in spec.scenario.files.items()}
    scenario, gates = replace(spec.scenario, files=files), tuple(map(peer, spec.gates))
    return replace(spec, scenario=scenario, planner=peer(spec.planner), gates=gates)


def _absolute(path: str | Path) -> Path:
    """With its links left as they are, since that is the name that will be asked for."""
    return Path(os.path.abspath(os.path.expanduser(path)))  # noqa: PTH100, PTH111


def _within(mirror: Path, name: str) -> Path:
    return mirror / os.path.normpath(f"/{name}").lstrip("/")


def _private(path: Path) -> bool:
    return path.name.startswith(".") or (path.suffix != ".py" and bool(_WORDS.search(path.name)))


def _contents(path: Path) -> set[Path] | None:
    """A file, or the files in a folder but for the private ones. None if that is too much."""
    found, size = {path} if path.is_file() else set(), 0
    for folder, folders, names in os.walk(path):
        folders[:] = [
            name for name in folders if name != "__pycache__" and not _private(Path(name))
        ]
        for file in (Path(folder, name) for name in names):
            if file.is_file() and not _private(file):
                found.add(file)
                if (size := size + file.stat().st_size + 4096) > MAX_BYTES:
                    return None
    return None if path.is_file() and path.stat().st_size > MAX_BYTES else found


def _modules(names: Iterable[str], home: Path, found: set[Path]) -> set[Path]:
    """Adds the files under `home` that importing these would load, and all that they import."""
    for name in names:
        parts = name.split(".")
        if parts[0] in ("", "rtsim", *registry.PACKAGES):
            continue
        for stem in (home.joinpath(*parts[: depth + 1]) for depth in range(len(parts))):
            for file in (stem / "__init__.py", stem.with_name(f"{stem.name}.py")):
                if file not in found and file.is_file():
                    _imported(file, home, found)
    return found


def _imported(file: Path, home: Path, found: set[Path]) -> set[Path]:
    found.add(file)
    names: list[str] = []
    with contextlib.suppress(SyntaxError, ValueError, OSError):  # loading it will say so
        names += _imports(ast.parse(file.read_bytes()), file.relative_to(home).parts)
    return _modules(names, home, found)


def _imports(tree: ast.Module, place: tuple[str, ...]) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            package = [*place[: -node.level], *filter(None, [node.module])]
            yield from (".".join([*package, alias.name]) for alias in node.names)


def _too_large() -> InputError:
    return InputError(
        f"the files to send are over the limit of {MAX_BYTES >> 20} MiB; put the largest on every "
        "node, and have the plug-in open it there"
    )
