"""pyproject.toml names every package that the source imports, so that none is there only by another's choice."""

import re
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import grimp

ROOT = Path(__file__).parents[1]
SOURCE = ("bot", "storage", "tree")


def normalized(requirement):
    return re.sub(r"[-_.]+", "-", re.match(r"[\w.-]+", requirement)[0]).lower()


def test_every_package_that_the_source_imports_is_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    lists = project["dependencies"], *project["optional-dependencies"].values()
    declared = {normalized(requirement) for requirements in lists for requirement in requirements}
    graph = grimp.build_graph(*SOURCE, include_external_packages=True, cache_dir=None)
    imported = {module.partition(".")[0] for module in graph.modules} - {*SOURCE, *sys.stdlib_module_names}
    providers = packages_distributions()
    undeclared = {
        package: graph.find_modules_that_directly_import(package)
        for package in imported
        if declared.isdisjoint(map(normalized, providers.get(package, ())))
    }
    assert "pydantic" in imported
    assert undeclared == {}
