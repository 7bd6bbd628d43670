"""Pawl's top-level names are common words, which another package may install or come before.

This imports nothing of Pawl's, so that it works when the rest does not.
"""

from importlib.machinery import PathFinder
from importlib.metadata import packages_distributions
from pathlib import Path

PACKAGES = ("bot", "cards", "clients", "domain", "handlers", "manifest", "pipelines", "store")
ROOT = Path(__file__).resolve().parents[1]
FIX = "Give Pawl an environment of its own: its container, pipx or `uv tool`, with no PYTHONPATH."


def clashes() -> str:
    """Empty if there is none."""
    shared, said = packages_distributions(), []
    for name in PACKAGES:
        said += [f"{name} is also installed by {other}" for other in set(shared.get(name, ())) - {"pawl"}]
        found = PathFinder.find_spec(name)
        if found and found.origin and Path(found.origin).resolve() != ROOT / name / "__init__.py":
            said.append(f"{name} is shadowed by {found.origin}")
    return "; ".join(sorted(said))
