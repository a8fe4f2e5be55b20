"""A search as data: kinds of candidate, the changes to try on each, and the leads that those need.

Leads are in standard errors. A negative one lets a simpler model win though it is a little behind.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from lpq._search.contest import Contest

ANY_GAIN = 0.0
TO_WIN = 0.5
CLEARLY = 1.0
IN_THE_RACE = -0.5


class Move(NamedTuple):
    """Values for one field, which are tried in turn for as long as they gain.

    It is skipped if an earlier move has changed that field, or if `applies` says no.
    """

    field: str
    values: Sequence[Any]
    lead: float = TO_WIN
    patience: int = 0  # how many values in a row may fail, while they stay in the race
    applies: Callable[[Any], bool] = lambda candidate: True


class Family(NamedTuple):
    """A first candidate, and the moves from it."""

    first: Any
    moves: Sequence[Move] = ()
    to_enter: float = -math.inf  # the first one's lead over the best so far, to be worth its moves
    to_win: float = TO_WIN
    afterwards: Sequence[Move] = ()  # if it has won in the end


def best_of(
    contest: Contest,
    families: Iterable[Family],
    is_enough: Callable[[Any], bool] = lambda _: False,
) -> Any:
    """The best of the first family, unless that of a later one beats it.

    Once the best `is_enough`, only simpler ones are tried: those that need no lead.
    """
    family, *others = families
    if not contest.sample.held_out:
        return family.first
    best = climbed(contest, family.first, family.moves)
    for other in others:
        if other.to_win > 0 and is_enough(best):
            break
        if other.to_enter == -math.inf or _beats(contest, other.first, best, other.to_enter):
            challenger = climbed(contest, other.first, other.moves)
            if _beats(contest, challenger, best, other.to_win):
                family = other
                best = challenger
    return climbed(contest, best, family.afterwards)


def climbed(contest: Contest, first: Any, moves: Iterable[Move]) -> Any:
    best = first
    for move in moves:
        if getattr(best, move.field) != getattr(first, move.field) or not move.applies(best):
            continue
        failures = 0
        for value in move.values:
            if (other := replace(best, **{move.field: value})) == best:
                continue
            lead = contest.lead(other, best, IN_THE_RACE if move.patience else move.lead)
            best, failures = (other, 0) if lead > move.lead else (best, failures + 1)
            if failures > move.patience or (failures and lead < IN_THE_RACE):
                break
    return best


def _beats(contest: Contest, challenger: Any, champion: Any, needed: float) -> bool:
    return contest.lead(challenger, champion, needed) > needed
