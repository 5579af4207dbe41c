"""The shipped profiles, with changes."""

from planners.policies.profile import shipped_profiles


def edited(folder, server, *changes):
    """Write DROID's profile with each (old, new) replaced, and return the file's name."""
    text = shipped_profiles(server)["droid"].read_text()
    for old, new in changes:
        assert old in text
        text = text.replace(old, new, 1)
    (file := folder / "mine.toml").write_text(text)
    return str(file)
