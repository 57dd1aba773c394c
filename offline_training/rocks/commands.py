"""The jobs of this package."""

from typing import Any


def add_jobs(jobs: Any) -> None:
    pass
