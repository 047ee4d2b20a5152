"""The direction of includes, against the table of folders in docs/architecture.md."""

import re
from graphlib import TopologicalSorter

from programs import ROOT


def documented():
    """For each folder, the project's folders that its row names."""
    text = (ROOT / "docs/architecture.md").read_text()
    rows = re.findall(r"^\| `([\w/]+)/` \|.*\|(.*)\|$", text, re.M)
    return {folder: set(re.findall(r"`([\w/]+)`", uses)) for folder, uses in rows}


def includes(folders):
    for folder in folders:
        for path in ROOT.glob(f"{folder}/**/*.[ch]"):
            for header in re.findall(r'^#include "(.*)"', path.read_text(), re.M):
                yield str(path.relative_to(ROOT)), header


def test_the_page_lists_every_folder_of_c():
    sources = [path.relative_to(ROOT) for path in ROOT.glob("*/*.c")]
    assert {str(path.parent) for path in sources} <= set(documented())
    for folder in documented():
        assert list(ROOT.glob(f"{folder}/*.c")), folder
    page = (ROOT / "docs/architecture.md").read_text()
    for path in re.findall(r"`(\w+/[\w/.]+)`", page):
        assert (ROOT / path).exists(), path


def test_a_folder_includes_only_those_that_it_may_use():
    uses = documented()

    def folder_of(path):
        return max((folder for folder in uses if path.startswith(folder + "/")), key=len)

    def allowed(folder):
        return {folder}.union(*map(allowed, uses[folder]))

    pairs = list(includes(uses))
    assert len(pairs) > 200
    assert [pair for pair in pairs if folder_of(pair[1]) not in allowed(folder_of(pair[0]))] == []


def test_no_modules_include_each_other():
    """A module is a header and the source file of the same name."""
    order = TopologicalSorter()
    for path, header in includes(documented()):
        if path[:-2] != header[:-2]:
            order.add(path[:-2], header[:-2])
    assert len(list(order.static_order())) > 100
