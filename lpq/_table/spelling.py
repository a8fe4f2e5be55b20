"""When two cells are the same level or label, however they were typed or saved."""

import math
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from numbers import Number, Real
from typing import Any

import numpy as np
import pandas as pd

from lpq._arguments import listed, warn

_SHORT = 2  # characters: where all levels are so short, as "Aa" and "aa", case is meaning
_SHORT_IF_IRREGULAR = 6  # the same for one such as "AaBb", which nobody types for "aabb"
_TRUTHS = {"true": 1.0, "false": 0.0}


def text_of(cell: Any) -> str:
    """A cell as a file would hold it, so 1, 1.0 and "1" are one. A blank cell gives no text."""
    if type(cell) is not str and isinstance(cell, Real) and not isinstance(cell, bool | int):
        return "" if cell != cell else str(cell).removesuffix(".0")
    text = "" if cell is None else str(cell).removesuffix(" 00:00:00")
    return text if text.strip() else ""


def numbers_in(texts: pd.Series) -> pd.Series:
    """The number that each text stands for, or NaN."""
    bare = texts.str.strip().str.replace("\N{MINUS SIGN}", "-")
    bare = bare.where(bare.map(str.isascii).astype(bool), "")
    return pd.to_numeric(bare, errors="coerce").astype(float).fillna(bare.str.lower().map(_TRUTHS))


def tidy(text: str) -> str:
    """With single spaces, none at the ends, and accents in one Unicode form."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def folded(text: str) -> str:
    """`tidy`, without case or a closing full stop, and with full-width letters as plain ones."""
    plain = tidy(unicodedata.normalize("NFKC", text)).casefold()
    return plain.removesuffix(".") or plain


def usual_spellings(
    counts: Mapping[str, float], key: Callable[[str], str], what: str
) -> dict[str, str]:
    """For each of the counted texts, the commonest one that has its key. It warns of variants."""
    by_key = defaultdict(list)
    for text in sorted(counts, key=lambda text: (tidy(text) != text, -counts[text], text)):
        by_key[key(text)].append(text)
    if variants := [text for same in by_key.values() if len(same) > 1 for text in same]:
        warn(
            f"{what} that differ only in case or spaces: {listed(variants)}. Those count as one. "
            "If they mean different things, rename them."
        )
    return {text: by_key[key(text)][0] for text in counts}


def key_for(texts: Sequence[str]) -> Callable[[str], str]:
    """What these texts are compared by: `folded`, or for short codes `tidy`."""
    distinct = set(map(tidy, texts))
    by_letters = defaultdict(list)
    for text in distinct:
        by_letters[text.casefold()].append(text)
    variants = (text for same in by_letters.values() if len(same) > 1 for text in same)
    are_codes = all(len(text) <= _SHORT for text in distinct) or any(map(_is_irregular, variants))
    return tidy if are_codes else folded


class Spellings:
    """Finds a cell among known levels, after a file or another dtype has changed its type."""

    def __init__(self, levels: Sequence[Any], key: Callable[[str], str] | None = None) -> None:
        self._levels = levels
        self._are_texts = all(isinstance(each, str) for each in levels)
        texts = [text_of(level) for level in levels]
        self._key = key or key_for(texts)
        self._by_text = {text: place for place, text in enumerate(texts)}
        self._by_key = {self._key(text): place for place, text in enumerate(texts)}
        self._by_value: dict[float, list[int]] = defaultdict(list)
        for place, value in numbers_in(pd.Series(texts, dtype=object)).dropna().items():
            self._by_value[_rounded(value)].append(place)

    def place(self, cell: Any, what: str) -> float:
        """The position of its level, or NaN. `what` names the column in an error."""
        text = text_of(cell)
        place = self._by_text.get(text, math.nan)
        place = place if place == place else self._by_key.get(self._key(text), math.nan)
        if isinstance(cell, str) and place == place:
            return place
        if isinstance(cell, str):  # "TRUE" is the level True, but "1" is not the level "01"
            if self._are_texts:
                return math.nan
            value = numbers_in(pd.Series([cell], dtype=object))[0]
            same = self._by_value.get(_rounded(value), [])
            return next((i for i in same if not isinstance(self._levels[i], str)), math.nan)
        if not isinstance(cell, Number | np.bool_):
            return place
        same = self._by_value.get(_rounded(float(cell)), [])  # type: ignore[arg-type]
        if len(same) > 1 and isinstance(self._levels[same[0]], str):
            raise ValueError(
                f"{what} holds the number {text}, which could be any of the levels "
                f"{listed(self._levels[i] for i in same)}. Read it as text, as with dtype=str."
            )
        return same[0] if same and place != place else place


def _is_irregular(text: str) -> bool:
    is_usual = text in (text.lower(), text.upper(), text.title(), text.capitalize())
    return len(text) <= _SHORT_IF_IRREGULAR and not is_usual


def _rounded(value: float) -> float:
    """As float32 holds a fraction. Whole numbers are codes, and keep all their digits."""
    return value if value.is_integer() or math.isinf(value) else float(np.float32(value))
