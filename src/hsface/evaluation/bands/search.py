"""Searching for the subset that a function likes best."""

from collections.abc import Callable, Sequence

Merit = Callable[[tuple[int, ...]], float]

_MAX_SWEEPS = 3


def grow(merit: Merit, candidates: Sequence[int], count: int) -> tuple[int, ...]:
    """Forward selection: add whichever candidate helps most."""
    chosen: tuple[int, ...] = ()
    for _ in range(count):
        chosen = max(_with_one_more(chosen, candidates), key=merit)
    return chosen


def improve(merit: Merit, candidates: Sequence[int], chosen: tuple[int, ...]) -> tuple[int, ...]:
    """Exchange each member in turn for the best candidate, until that changes nothing."""
    for _ in range(_MAX_SWEEPS):
        before = chosen
        for member in before:
            others = tuple(index for index in chosen if index != member)
            chosen = max([chosen, *_with_one_more(others, candidates)], key=merit)
        if chosen == before:
            break
    return chosen


def _with_one_more(chosen: tuple[int, ...], candidates: Sequence[int]) -> list[tuple[int, ...]]:
    return [tuple(sorted((*chosen, index))) for index in candidates if index not in chosen]
