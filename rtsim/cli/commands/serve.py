"""`rtsim serve`."""

import contextlib
import ipaddress
import os
import re
import signal
import socket as system
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

import zmq
from msgspec.structs import replace

from rtsim.cli.output.terminal import print_json
from rtsim.episode.spec import PeerSpec
from rtsim.errors import InputError
from rtsim.options.brackets import split
from rtsim.options.plugin import Role, parse_peer
from rtsim.plugins.episode_clients import EpisodeClients
from rtsim.plugins.plugin import Plugin, Signalled, describe_failure
from rtsim.plugins.protocol import VERSION, Reply, Request
from rtsim.plugins.server import serve
from rtsim.printable import printable
from rtsim.runner.peer import STARTUP_S
from rtsim.wire.curve import make_keys, read_pair, read_public, secure_server
from rtsim.wire.sockets import Socket, open_socket

_TCP = re.compile(r"tcp://([\w.*-]+):(\*|[0-9]{1,5})")


@dataclass(frozen=True)
class Access:
    """The keys that decide who may connect to a server."""

    key: Path | None
    clients: list[Path]
    insecure: bool


def run_keys(name: Path, as_json: bool) -> None:
    """Make a pair of CURVE key files, and say where they are."""
    public, secret = make_keys(name)
    if as_json:
        print_json({"public": str(public), "secret": str(secret)})
    else:
        print(printable(f"Give {public} to the other machine. Keep {secret} on this one."))


def run_serve(role: Role, text: str, address: str, access: Access, as_json: bool) -> NoReturn:
    """Serve the planner or gate `text` on `address`, until a signal ends the process."""
    spec = _servable(text, role)
    address = _checked(address, access)
    socket = open_socket(zmq.ROUTER)
    if access.key:
        allowed = [read_public(file) for file in access.clients]
        secure_server(socket, read_pair(access.key), allowed, _report_refusal)
    plugin = _load(spec, role)
    clients = EpisodeClients() if plugin.has_state else None

    def answer(request: Request) -> Reply | None:
        reply = plugin.answer(request)
        if reply and request.method == "hello" and spec.warmup:
            # What would be warmed up if it ran locally must not compile in its first timed call.
            defaults = {"warmup": "true"} | reply.needs.defaults
            return replace(reply, needs=replace(reply.needs, defaults=defaults))
        return reply

    signal.signal(signal.SIGINT, _terminate)
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, _terminate)
    try:
        with _bound(socket, address) as endpoint:
            _announce(role, spec, endpoint, access, as_json)
            with contextlib.redirect_stdout(sys.stderr):
                serve(answer, socket, review_apart=len(plugin.methods) > 1, clients=clients)
    except Signalled as stop:
        # An ordinary exit would wait for the plug-in's threads, which may be in mid-call.
        os._exit(130 if stop.args == (signal.SIGINT,) else 0)


def _servable(text: str, role: Role) -> PeerSpec:
    if role == "gate" and len(split(text, "+")) > 1:
        raise InputError(f"{text!r} is a chain; serve each gate apart, and chain their addresses")
    spec = parse_peer(text, role)
    if spec.remote:
        raise InputError(f"{text!r} is an address; name the {role}, and give --bind its address")
    for key in spec.given:
        if key not in ("async", "warmup"):
            raise InputError(
                f"{key} is set by the run that calls it: --{role} 'ADDRESS[{key}=...]'"
            )
    return spec


def _checked(address: str, access: Access) -> str:
    """The address as ZeroMQ takes it, if it is well formed and safe to listen on."""
    if bool(access.key) != bool(access.clients):
        raise InputError("--key and --allow go together: the server's secret, and clients' keys")
    if access.key and access.insecure:
        raise InputError("--insecure contradicts --key; give one of them")
    if re.fullmatch(r"ipc://[^@*].*", address):
        return address
    tcp = _TCP.fullmatch(address)
    if not tcp or (tcp[2] != "*" and int(tcp[2]) >= 1 << 16):
        raise InputError(f"{address!r} is not an address; write tcp://HOST:PORT or ipc://PATH")
    host = "127.0.0.1" if tcp[1] == "localhost" else tcp[1]
    if not (_is_loopback(host) or access.key or access.insecure):
        raise InputError(
            f"{address} is beyond loopback, where anyone on the network could call it; make keys "
            "with `rtsim serve keys NAME` and give --key and --allow, or give --insecure"
        )
    return f"tcp://{host}:{tcp[2]}"


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False  # `*`, an interface or a host name


def _load(spec: PeerSpec, role: Role) -> Plugin:
    del sys.argv[1:]  # a plug-in that parses its arguments on import must not meet ours
    try:
        with contextlib.redirect_stdout(sys.stderr):
            plugin = Plugin(spec, role)
            # A run connects only the plug-ins that it starts itself.
            reply = plugin.answer(Request(VERSION, 0, "connect", STARTUP_S))
    except (Exception, SystemExit) as error:
        reply = Reply(VERSION, 0, error=describe_failure(error))
    reply = reply or Reply(VERSION, 0, error=f"it did not connect within {STARTUP_S:g} s")
    if problem := reply.failure:
        raise InputError(f"the {role} {spec.label} cannot be used: {problem}")
    return plugin


@contextlib.contextmanager
def _bound(socket: Socket, address: str) -> Iterator[str]:
    """Listen, and give the address with any wildcard port filled in."""
    file = Path(address.removeprefix("ipc://")).absolute() if address.startswith("ipc") else None
    if file:
        _refuse_if_taken(address.removeprefix("ipc://"))
    umask = os.umask(0o177)  # a socket file is its owner's alone
    try:
        socket.bind(address)
    except zmq.ZMQError as error:
        raise InputError(f"cannot listen on {address}: {error.strerror}") from None
    finally:
        os.umask(umask)
    ours = file.stat() if file else None
    try:
        yield socket.getsockopt_string(zmq.LAST_ENDPOINT)
    finally:
        with contextlib.suppress(OSError):
            if file and ours and os.path.samestat(file.stat(), ours):
                file.unlink()


def _refuse_if_taken(path: str) -> None:
    """Refuse a path in use. ZeroMQ would silently delete a live server's socket, or any file."""
    if not os.path.lexists(path):
        return
    if not Path(path).is_socket():
        raise InputError(f"{path} exists and is not a socket; choose another path")
    with system.socket(system.AF_UNIX) as probe:
        probe.settimeout(1.0)
        try:
            probe.connect(path)
        except ConnectionRefusedError:
            return  # left by a server that was killed
        except OSError:
            pass
    raise InputError(f"ipc://{path} is in use; stop that server, or choose another path")


def _announce(role: Role, spec: PeerSpec, endpoint: str, access: Access, as_json: bool) -> None:
    if as_json:
        print_json({role: spec.label, "address": endpoint, "curve": bool(access.key)})
    else:
        keys = f", with CURVE, for {', '.join(map(str, access.clients))}" if access.key else ""
        risk = ", with no keys" if access.insecure else ""
        print(printable(f"Serving the {role} {spec.label} on {endpoint}{keys}{risk}"))
    sys.stdout.flush()


def _report_refusal(address: str) -> None:
    print(printable(f"refused {address}: its key is not among --allow"), file=sys.stderr)


def _terminate(number: int, _frame: object) -> NoReturn:
    raise Signalled(number)
