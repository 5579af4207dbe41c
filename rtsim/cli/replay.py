"""`rtsim replay`."""

from dataclasses import asdict
from pathlib import Path

from rtsim.camera.gl import without_gl
from rtsim.cli.progress import Bar
from rtsim.cli.terminal import plain, print_json
from rtsim.errors import InputError, unknown
from rtsim.record.folder import versions
from rtsim.record.run import load_run
from rtsim.replay import verify


def run_verify(folder: Path, wanted: list[str], as_json: bool) -> int:
    run = load_run(folder)
    digests: dict[str, str | None] = dict(run.episodes.select("episode", "digest").iter_rows())
    if not digests:
        raise InputError(f"{folder} has no finished episode to replay")
    names = [name.strip() for text in wanted for name in text.split(",")] or list(digests)
    for name in names:
        if name not in digests:
            raise unknown("episode", name, digests)
    skipped = [name for name in names if digests[name] is None]
    checks = []
    with without_gl(), Bar("replaying", len(names) - len(skipped)) as bar:
        for name in names:
            if digest := digests[name]:
                checks.append(verify(run.path, name, digest))
                bar.advance()
    failed = [check for check in checks if not check.matches]
    then, now = run.info.get("versions", {}), versions()
    changed = [f"{k} was {then[k]} and is {v}" for k, v in now.items() if then.get(k, v) != v]
    verified = bool(checks) and not failed
    if as_json:
        episodes = [asdict(check) | {"matches": check.matches} for check in checks]
        print_json({"verified": verified, "episodes": episodes, "skipped": skipped})
        return 0 if verified else 1
    lines = [f"{check.episode} does not match: {check.problem}" for check in failed]
    if failed and changed:
        lines.append(f"A replay is exact only on the same versions: {'; '.join(changed)}.")
    if skipped:
        lines.append(f"{len(skipped)} broke with no digest to compare, such as {skipped[0]}.")
    lines.append(f"{len(checks) - len(failed)} of {len(checks)} episodes match their digests.")
    print(plain("\n".join(lines)).plain)
    return 0 if verified else 1
