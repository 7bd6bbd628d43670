"""The words by which a record is found."""

import re
from functools import lru_cache
from unicodedata import normalize

MOST_WORDS = 36

_WORD = re.compile(r"[^\W_]+")
_ACCENT = re.compile("[\u0300-\u036f]")
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")


def words_in(text: str) -> list[str]:
    """In lower case, and without accents or a plural's `s`."""
    words = _WORD.findall(normalize("NFC", _ACCENT.sub("", normalize("NFKD", text.casefold()))))
    return [word[:-1] if len(word) > 3 and word.endswith("s") else word for word in words]


@lru_cache(maxsize=1024)
def terms_of(*texts: str) -> frozenset[str]:
    """The first words of these texts. `KubePodCrashLooping` is found whole, and by each of its parts."""
    words = [word for text in texts for word in (*words_in(text), *words_in(_HUMP.sub(" ", text)))]
    return frozenset(list(dict.fromkeys(words))[:MOST_WORDS])
