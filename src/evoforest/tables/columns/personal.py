"""Names, addresses, phone, e-mail and health numbers, which are never features.

A header needs values that fit it, since `telephone` may be yes or no and TEL is a gene. Values
of an unmistakable form need no header.
"""

import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from evoforest.arrays import Floats
from evoforest.tables.columns.identifiers import name_words

NAMES, ADDRESSES, EMAIL = "names", "addresses", "e-mail addresses"
NUMBERS = "phone or health numbers"

_WHOSE = r"((\w+ )*(home|work|cell|mobile|contact|patient|pt|subject|kin|mother|father|gp)( s)? ?)?"
_HEADERS = {
    NAMES: r"(\w+ )*((first|given|middle|last|family|sur|fore|maiden|full|nick|patient|pt) ?names?"
    r"|initials|[fl]name|vorname|nachname|pr[eé]nom|apellidos?|cognome)( \d)?",
    ADDRESSES: rf"{_WHOSE}(addr|ad+ress?e?|street|zip|post|postal|plz) ?(address|code|line)? ?\d?"
    r"|postleitzahl|postn(umme)?r|(code|c[oó]digo) postal|cep|zcta ?5?",
    EMAIL: rf"{_WHOSE}e? ?mail( address)? ?\d?",
    NUMBERS: rf"{_WHOSE}((tele)?(ph|f)one?|tel|mobile|cell|fax|contact|ssn|nhs|chi|bsn|cpr|passport"
    r"|handy|tel[eé]fono|account|acct"
    r"|medicare|medicaid|social security|(\w+ )?insurance|health( card)?)"
    r" ?(no|nr|num|number|id)? ?\d?",
}
_EMAIL = r"[^\s@]+@[^\s@]+\.[^\W\d]{2,}"
_PHONE = r"(?<![\d.])(?=(\D{0,2}\d){9})(\+\d|\(\d|0\d|\d+(?P<gap>[ .-])\d+(?P=gap)\d)[\d ()./-]*\d"
_FORMS = {
    EMAIL: re.compile(rf"(.*\s)?{_EMAIL}.*"),
    NUMBERS: re.compile(rf"(\D{{0,8}}){_PHONE}(\D{{1,6}}\d{{0,5}})?"),
    ADDRESSES: re.compile(
        r"(.* )?\d+\w?,? (\S+ ){1,3}(road|rd|street|st|avenue|ave|lane|ln|drive|dr|way|close|court"
        r"|boulevard|blvd|place|square|terrace|crescent)\b.*"
        r"|\d+\w?,? (rue|avenue|chemin) .*|(via|calle|rua|avenida|ul\.) \D+\d.*"
        r"|\D+(stra(ss|ß)e|str\.|weg|gasse|platz|laan|straat|gatan|vej) \d.*"
        r"|(.*[ ,])?([a-z]{1,2}\d[a-z\d]? \d[a-z]{2}|[a-z]\d[a-z] \d[a-z]\d)",
        re.IGNORECASE,
    ),
}
_CONTACT = re.compile(rf"{_EMAIL}|{_PHONE}")
_COMMON_NAMES = """
    mr mrs ms miss mx dr prof herr frau mme sra
    ahmed ali alice amanda amy ana andrea andrew angela anna anne anthony antonio barbara ben betty
    brian carlos carmen carol catherine charles chris christine christopher claire daniel david
    deborah donald edward elena elizabeth emily emma eric eva fatima francesco frank george hannah
    hans helen henry ivan jack jacob james jan jane jason jean jennifer jessica john jorge jose juan
    joseph julia julie karen kevin laura linda lisa lucas luis margaret maria marie mark martin mary
    matthew michael michelle mohamed mohammed muhammad nancy nicole olga oliver olivia patricia
    patrick paul peter pierre rachel rebecca richard robert ruth samuel sandra sara sarah sophie
    stephen steven susan thomas tom william
    brown chen davis garcia hernandez johnson jones khan kim kumar lee li liu lopez martinez miller
    müller nguyen patel rodriguez rossi schmidt silva singh smith taylor wang williams wilson zhang
"""
_NAME_WORDS = frozenset(_COMMON_NAMES.split())
"""With titles. A column of people has many of them, and other text hardly any."""
_PLACES = frozenset({"hospital", "clinic", "centre", "center", "ward", "disease", "syndrome"})
_FEW = 5
_LONG_NUMBER = 1e8
"""Phone and health numbers have nine digits or more."""


def personal_by_form(levels: Sequence[str]) -> str | None:
    """What a sample of a column's distinct texts shows them to be, if personal details."""
    for kind, form in _FORMS.items():
        is_enough = kind == EMAIL or len(levels) > _FEW
        if is_enough and sum(bool(form.fullmatch(text[:200])) for text in levels) > len(levels) / 2:
            return kind
    return None


def personal_text(name: str, levels: Sequence[str]) -> str | None:
    """The same by form, by header, or by the names among the texts."""
    if kind := personal_by_form(levels):
        return kind
    kind = _by_header(name)
    has_digits = sum(any(map(str.isdecimal, text)) for text in levels) > len(levels) / 2
    if kind and len(levels) > (2 if kind == NAMES or has_digits else 2 * _FEW):
        return kind
    words = [re.findall(r"[^\W\d]+", text.lower()) for text in levels]
    n_names = sum(len(each) <= 4 and not _NAME_WORDS.isdisjoint(each) for each in words)
    n_full = sum(
        len(each) > 1 and text.istitle() and _PLACES.isdisjoint(each) and each[0] in _NAME_WORDS
        for text, each in zip(levels, words, strict=True)
    )
    are_many = n_names >= max(_FEW, len(levels) / 5) or n_full >= max(2, len(levels) / 2)
    return NAMES if are_many else None


def may_be_personal_number(name: str, lowest: float) -> bool:
    """Whether `personal_number` is worth asking. A zip code has three digits or more."""
    return lowest >= _LONG_NUMBER / 100 or (lowest >= 100 and _by_header(name) == ADDRESSES)


def personal_number(name: str, values: Floats) -> str | None:
    """What a column of whole numbers without gaps holds, if personal details."""
    distinct, by_header = np.unique(values), _by_header(name)
    if by_header in (ADDRESSES, NUMBERS) and len(distinct) > 2:
        return by_header
    if len(distinct) < 2 * _FEW or not _LONG_NUMBER <= distinct[0] <= distinct[-1] < 1e20:
        return None
    # Measurements this large vary in length, or end in zeros, or differ only in their last digits.
    lengths = np.floor(np.log10(distinct))
    is_uniform = np.mean(lengths == np.median(lengths)) >= 0.9
    is_scattered = np.median(np.diff(distinct)) > 100
    return NUMBERS if is_uniform and is_scattered and np.mean(distinct % 10 > 0) > 0.5 else None


def has_contact(text: str) -> bool:
    """Whether an e-mail address or a phone number stands among the words of a text."""
    return any(map(str.isalpha, text)) and _CONTACT.search(text[:1000]) is not None


@lru_cache(maxsize=2**16)
def _by_header(name: str) -> str | None:
    words = name_words(name[:100])
    return next((kind for kind, header in _HEADERS.items() if re.fullmatch(header, words)), None)
