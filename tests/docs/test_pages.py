"""What can be checked of every page without running anything."""

import ast
import re
import shlex
import tomllib

import pytest
import typer.main

from rtsim.cli.app import app
from tests.docs.manual import PAGES, ROOT, blocks, name_of, prose

pages = pytest.mark.parametrize("page", PAGES, ids=name_of)


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    text = re.sub(r"`[^`\n]*`", "", prose(page))
    found = re.findall(r'\]\(([^)\s]+)\)|src="([^"]+)"', text)
    for link in map("".join, found):
        if "://" not in link:
            file, _, anchor = link.partition("#")
            yield (page.parent / file).resolve() if file else page, anchor


@pages
def test_every_link_leads_somewhere(page):
    for target, anchor in links(page):
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def test_every_page_is_linked_from_the_readme():
    assert set(PAGES[1:]) <= {target for target, _ in links(ROOT / "README.md")}


def unknown_words(line):
    command, words = typer.main.get_command(app), shlex.split(line, comments=True)
    while hasattr(command, "commands") and words and not words[0].startswith("-"):
        if (name := words.pop(0)) not in command.commands:
            return [name]
        command = command.commands[name]
    flags = {"--help", *(flag for p in command.params for flag in (*p.opts, *p.secondary_opts))}
    given = (word.strip("[]").partition("=")[0] for word in words)
    return [word for word in given if word.startswith("--") and word not in flags]


def test_a_misspelt_command_or_flag_would_be_noticed():
    assert unknown_words("bench --seeds 0 --sedes 1") == ["--sedes"]
    assert unknown_words("serve plannner x") == ["plannner"]


@pages
def test_every_example_parses(page):
    for block in blocks(page):
        if block.language == "python":
            ast.parse(block.text)
        elif block.language == "toml":
            tomllib.loads(block.text)
        elif block.language == "sh":
            for line in re.findall(r"(?m)^(?:\w+=\S+ )*rtsim (.*)", block.text.replace("\\\n", "")):
                assert not unknown_words(line), line
