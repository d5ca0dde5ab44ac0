"""JSON that gives each id its features."""

import json
from collections import Counter
from typing import Any

from nearkin.data.errors import InputError
from nearkin.data.wording import listing
from nearkin.io.source import BYTES_PER_BYTE, Source, check_fits


def load_json(source: Source) -> dict[str, Any]:
    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(mapping := dict(pairs)) < len(pairs):
            repeated = [key for key, n in Counter(key for key, _ in pairs).items() if n > 1]
            raise InputError(f"{source}: duplicate ids: {listing(repeated)}. Merge or rename them.")
        return mapping

    check_fits(BYTES_PER_BYTE * source.size(), source)
    with source.open() as stream:
        samples = json.load(stream, object_pairs_hook=without_repeats)
    if not (isinstance(samples, dict) and samples and all(map(_is_flat, samples.values()))):
        raise InputError(
            f'{source} must give each id its features, as in {{"a": [3, 17], "b": [5]}} or '
            '{"a": {"age": 41}}. Save anything else as a table or an edge list.'
        )
    return samples


def _is_flat(row: Any) -> bool:
    cells = row.values() if isinstance(row, dict) else row
    return isinstance(row, list | dict) and not any(isinstance(c, list | dict) for c in cells)
