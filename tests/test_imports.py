"""Imports point one way, as docs/architecture.md says."""

import ast
import re
from graphlib import TopologicalSorter
from pathlib import Path

ROOT = Path(__file__).parents[1]
GENOMES = {"cohort", "tokenizers", "privacy", "generation", "evaluation", "runs"}


def imports():
    """For each module, those of ours that it imports anywhere in its text."""
    files = {
        ".".join(file.relative_to(ROOT / "src").with_suffix("").parts).removesuffix(".__init__"): file
        for file in (ROOT / "src").rglob("*.py")
    }
    found = {}
    for module, file in files.items():
        nodes = [node for node in ast.walk(ast.parse(file.read_text())) if isinstance(node, ast.ImportFrom)]
        names = ((f"{node.module}.{alias.name}", node.module) for node in nodes for alias in node.names)
        found[module] = {whole if whole in files else parent for whole, parent in names} & set(files)
    return found


def test_no_module_imports_itself_through_others():
    found = imports()
    assert set(TopologicalSorter(found).static_order()) == set(found)


def test_packages_import_only_from_their_row_of_the_manual_and_those_above():
    rows = re.findall(r"^\| (`.*?`) \|", (ROOT / "docs/architecture.md").read_text(), re.MULTILINE)
    level = {name: number for number, row in enumerate(rows) for name in re.findall(r"`(\w+)`", row)}
    pairs = {
        (module.split(".")[1], other.split(".")[1])
        for module, others in imports().items()
        for other in others
        if not module.endswith("__main__")
    }
    assert not [(ours, other) for ours, other in pairs if level[other] > level[ours]]
    assert not {other for ours, other in pairs if ours == "protein"} & GENOMES
