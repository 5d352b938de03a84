"""The names of a report's files."""

import re
from collections.abc import Sequence

from hsface.evaluation.labels import distinctions, numbered
from hsface.methods.base import Method

_MAX_BYTES = 120
SCORE_SUFFIXES = ("", "-genuine", "-impostor", "-verification", "-attacks")


def file_stems(chosen: Sequence[Method]) -> list[str]:
    """Each method's name, with the settings that set it apart from its namesakes."""
    return slugs(
        ["-".join([method.name, *notes]) for method, notes in zip(chosen, distinctions(chosen), strict=True)]
    )


def slugs(texts: Sequence[str]) -> list[str]:
    """Distinct names that every disk takes, and that lead to no other folder."""
    safe = [re.sub(r"[^\w.=-]+", "_", text).strip(".") or "_" for text in texts]
    # No name may be another's with one of the score files' endings.
    safe = [f"{name}_" if name.lower().endswith(SCORE_SUFFIXES[1:]) else name for name in safe]
    return numbered([name.encode()[:_MAX_BYTES].decode(errors="ignore") for name in safe], "-")
