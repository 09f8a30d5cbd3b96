"""Noticing that two levels are one word, which was read in two encodings."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache

from evoforest.errors import InputError

_USUAL = "cp1252"
_CODE_PAGES = (
    *(_USUAL, "utf-8", "cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257"),
    *("cp1258", "cp874", "cp932", "gb18030", "cp949", "big5", "euc_jp", "mac_roman", "cp850"),
    *("cp866", "koi8_u", "iso8859_2", "iso8859_4", "iso8859_5", "iso8859_6", "iso8859_7"),
)


def refuse_garbled(name: str, texts: Iterable[str], levels: tuple[str, ...]) -> None:
    """Refuse a text that has the bytes of another level. It would pass for a level of its own."""
    for text in texts:
        for written, page in _writings(text):
            for level, other in _by_bytes(levels).get(written, ()):
                # Between two code pages of one script, a single letter may match by chance.
                if level != text and (len(written) > 2 or _USUAL in (page, other)):
                    raise InputError(
                        f"Column {name!r} has {text!r} and the level {level!r}, which are the "
                        f"same bytes read as {page} and as {other}. Save the file with the garbled "
                        "one as UTF-8, or name its --encoding. If that is the training table, fit "
                        "again."
                    )


@lru_cache(maxsize=256)
def _by_bytes(levels: tuple[str, ...]) -> dict[bytes, list[tuple[str, str]]]:
    found: dict[bytes, list[tuple[str, str]]] = {}
    for level in levels:
        for written, page in _writings(level):
            found.setdefault(written, []).append((level, page))
    return found


def _writings(text: str) -> Iterator[tuple[bytes, str]]:
    for page in () if text.isascii() else _CODE_PAGES:
        with suppress(UnicodeError):
            yield text.encode(page), page
