"""From a saved agent of an earlier format version to today's, one record at a time.

A record is `{"class": stored name, "fields": {...}}`. To change what is stored, raise
`arrays.FORMAT_VERSION`, add a step here if old records must change, and add a sample of the
new version to the tests.
"""

from collections.abc import Callable
from typing import Any

Record = dict[str, Any]


def _from_version_1(record: Record) -> Record:
    types = {"fuzzy._Knots": "fuzzy.Knots", "evolve._WithoutKey": "evolve.WithoutKey"}
    renamed = {"search.Tree": {"tickets": "outcome_hashes", "proofs": "exact_returns"}}
    fields = renamed.get(record["class"], {})
    return {
        "class": types.get(record["class"], record["class"]),
        "fields": {fields.get(name, name): value for name, value in record["fields"].items()},
    }


_STEPS: dict[int, Callable[[Record], Record]] = {1: _from_version_1}


def upgraded(record: Record, version: int) -> Record:
    """Return a record as today's version would have it."""
    for since, step in _STEPS.items():
        record = step(record) if since >= version else record
    return record
