"""The manual's links; and its commands, man pages and completion, against each --help."""

import re
import subprocess

import pytest

from programs import ROOT, SPARSEFEAT, SPARSEFEATD

EVERYWHERE = {"--help", "--version"}
README = ROOT / "README.md"
PAGES = sorted((ROOT / "docs").glob("*.md"))


def help_of(*command):
    return subprocess.check_output([*command, "--help"], text=True)


def options_of(*command):
    return set(re.findall(r"^  (?:-., )?(--[a-z-]+)", help_of(*command), re.M))


def options_in(page):
    return set(re.findall(r"\*(--[a-z-]+)\*", page))


def completions(*words):
    script = """source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
        _sparsefeat "$1" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}" """
    command = ["bash", "-c", script, ROOT / "cli/completion.bash", *words]
    return subprocess.check_output(command, text=True).split()


def prose_of(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S)


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def links_of(page):
    """The (file, anchor) of each link that stays inside the project."""
    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose_of(page))
    return [(page.parent / name if name else page, anchor) for name, anchor in links]


@pytest.mark.parametrize("page", [README, *PAGES], ids=lambda page: page.name)
def test_every_link_resolves(page):
    for target, anchor in links_of(page):
        assert target.exists()
        if anchor:
            assert anchor in anchors_of(target), target


def test_the_readme_links_to_every_page():
    assert set(PAGES) <= {target for target, _ in links_of(README)}


@pytest.fixture(scope="module")
def commands():
    names = re.findall(r"^  ([a-z]+)  ", help_of(SPARSEFEAT), re.M)
    assert "extract" in names
    return {name: options_of(SPARSEFEAT, name) for name in names}


def test_the_man_pages_have_exactly_the_options(commands):
    page = (ROOT / "docs/man/sparsefeat.1.scd").read_text()
    sections = dict(re.findall(r"^## (\w+)(.*?)(?=^#)", page, re.M | re.S))
    assert {name: options_in(text) | EVERYWHERE for name, text in sections.items()} == commands
    entries = "\n".join(re.findall(r"^\*-.*(?=\n\t)", page, re.M))
    assert options_in(entries) | EVERYWHERE == set().union(*commands.values())
    assert options_in((ROOT / "docs/man/sparsefeatd.8.scd").read_text()) == options_of(SPARSEFEATD)


def test_the_page_of_commands_lists_them_all(commands):
    table = (ROOT / "docs/commands.md").read_text().split("\n## ")[0]
    assert re.findall(r"^\| `(\w+)`", table, re.M) == list(commands)


def test_completion_of_commands_and_options(commands):
    assert completions(SPARSEFEAT, "") == list(commands)
    assert completions(SPARSEFEAT, "ex") == ["extract"]
    for name, options in commands.items():
        assert set(completions(SPARSEFEAT, name, "--")) == options
    assert set(completions(SPARSEFEATD, "-")) == options_of(SPARSEFEATD)


@pytest.mark.parametrize(
    "line, words",
    [
        ("extract --format ", "npy csv raw htk"),
        ("extract --format = h", "htk"),
        ("status --format ", "text json prometheus"),
        ("stream --stage ", "mfcc deltas features fbank posteriors"),
        ("stream --form s", "split signed"),
        ("train --method sparse-", "sparse-filtering sparse-autoencoder sparse-coding"),
        ("train --cmvn ", "none causal utterance speaker"),
        ("align --tier ", "phones words"),
        ("eval --kernel ", "linear rbf"),
        ("plot ", "features filters curve confusion"),
        ("plot features ", ""),
        ("extract ", ""),
        ("extract --model ", ""),
        ("reload --socket ", ""),
        ("extract --strict-rate --sh", "--shard"),
    ],
)
def test_completion_of_values(line, words):
    """With no words, bash offers file names."""
    assert completions(SPARSEFEAT, *line.split(" ")) == words.split()
