"""Telling identifiers from measurements.

Being distinct never makes a number an identifier: that takes a name that says so, or counting
the rows. Dropping a measurement is the worse mistake, so every rule needs two signs.
"""

import re
from functools import lru_cache

import numpy as np

from evoforest.arrays import Bools, Floats

_PEOPLE = (
    "patient|paciente|paziente|pat|pt|subject|subj|participant|person|individual|donor|proband"
    "|respondent|volunteer|animal|mouse|rat"
)
_FILES = "(medical|health|hospital) record|chart|nhs|chi|mrn"
"""What a hospital keeps one of for each patient."""
_THINGS = "sample|specimen|record|case|row|serial|encounter|study|hospital"
_TAGS = "id|ids|identifier|no|nr|nbr|num|number|nummer|numero|code|name|key"
_PERSON = re.compile(
    rf"(.* )?({_PEOPLE}|{_FILES})(en)? ?({_TAGS})|(id|identifier|code) (of |del? |du )?({_PEOPLE})"
    r"|id|mrn|usubjid|ptid|eid|seqn"
)
_BARE_PERSON = re.compile("patient|subject|participant|person|individual|donor|animal|mouse")
_RECORD = re.compile(
    rf"({_THINGS}) ?(code )?({_TAGS})|(.* )?(uid|uuid|barcode|accession)|pid|sample|specimen|record"
)
_OTHER = re.compile(
    rf"{_RECORD.pattern}|(.* )?(id|identifier)|id [a-z ]+|name|(first|last|full|sur|row) ?names?"
)
_COUNTER = re.compile(r"unnamed( \d+)?|index|idx|row|no|nr|obs|case|s ?no|")
_TAGGED = re.compile(r".*\b(id|identifier|no|nr|nbr|num|number|nummer|key|ref|\w{1,4}id)")
_CODE = re.compile(
    r"((primary|principal|main|secondary|dx|diag|diagnosis|ms|apr)[\W_]?)*"
    r"(icd[\W_]?(9|10|11|o)([\W_]?cm)?|drg|snomed([\W_]?ct)?|hcpcs"
    r"|(icd|cpt|dx|diag|diagnosis|procedure)(?=[\W_]?code))([\W_]?code)?([\W_]?\d\d?)?",
    re.IGNORECASE,
)
_SERIAL = re.compile(rf"(\D+)0\d\d+|((?:{_PEOPLE}|id)[\W_]*)\d+", re.IGNORECASE)


def name_words(name: str) -> str:
    """`PatientID`, `patient_id` and `Patient.Id` all as `patient id`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).replace("#", " no ")
    return " ".join(re.findall(r"[^\W_]+", spaced.lower()))


def names_person(name: str) -> bool:
    """Whether the name is that of a column which says whose row this is."""
    words = name_words(name)
    return bool(_PERSON.fullmatch(words) or _BARE_PERSON.fullmatch(words))


def names_person_id(name: str) -> bool:
    """Whether the name can mean nothing else: `patient_no` may count patients, `patient_id` not."""
    words = name_words(name)
    return names_person(name) and words != "id" and words.endswith(("id", "identifier"))


def names_given_name(name: str) -> bool:
    """Whether the column holds first names, which say a person's sex but not who they are."""
    return bool(re.search(r"(first|given|fore|middle) ?name|vorname|pr[eé]nom", name_words(name)))


def names_code(name: str) -> bool:
    """Whether the column holds a classification's codes, which have no order: ICD-9, DRG, CPT."""
    return bool(_CODE.fullmatch(name))


def names_record(name: str) -> bool:
    """Whether the name is that of a column which numbers samples or records."""
    return bool(_RECORD.fullmatch(name_words(name)))


@lru_cache(maxsize=2**16)
def has_tag(name: str) -> bool:
    """Whether the name ends as those of identifiers do. So does `lipid`: it is one sign of two."""
    return bool(_TAGGED.fullmatch(name_words(name))) or may_name_identifier(name)


@lru_cache(maxsize=2**16)  # Each chunk of a file asks again.
def names_key(name: str) -> bool:
    """Whether the name is one under which results are matched to patients or samples."""
    return names_person_id(name) or name_words(name) in ("id", "mrn", "record id", "sample id")


def named_identifier(name: str, n_distinct: int, n_present: int) -> bool:
    """Whether whole numbers or text under this name identify rows. `site_id` 1 to 4 does not."""
    words = name_words(name)
    if _PERSON.fullmatch(words):
        return True
    if _BARE_PERSON.fullmatch(words):
        return n_distinct > 2
    if _OTHER.fullmatch(words):
        return n_distinct >= 20 or n_distinct > max(4, n_present / 2)
    return bool(_COUNTER.fullmatch(words)) and n_distinct == n_present


@lru_cache(maxsize=2**16)  # Each fold of each fit asks again, for thousands of genes.
def names_date(name: str) -> bool:
    """Whether the name is that of a column of dates."""
    return bool(re.search(r"\b(date|dob|birthdate|fecha)\b|datum\b", name_words(name)))


@lru_cache(maxsize=2**16)
def may_name_identifier(name: str) -> bool:
    """Whether the name is worth counting distinct values for."""
    return named_identifier(name, 100, 100)


def serial_codes(levels: list[str], n_present: int) -> bool:
    """Whether the levels run like P001 or Patient 1, with few rows each. I10 and chr7 do not."""
    if len(levels) < max(20, n_present / 20):
        return False
    prefixes = {level.rstrip("0123456789") for level in levels}
    if len(prefixes) > 1 or not any(map(_SERIAL.fullmatch, levels)):
        return False
    numbers = [int(level.removeprefix(*prefixes)[-18:] or 0) for level in levels]
    return max(numbers) - min(numbers) < 2 * len(levels)


def look_like_codes(ordered: Floats) -> bool:
    """Whether ascending whole numbers are long and not round, or count from 1, 101 or 1001."""
    ordered = ordered[ordered == ordered]
    if len(ordered) == 0 or ordered[0] < 0:
        return False
    if (middle := ordered[len(ordered) // 2]) >= 100_000:
        return bool(ordered[-1] < 10 * middle and (ordered % 10 != 0).mean() > 0.5)
    # A count of nodes or days starts at 0 or 1 too, but thins out towards its highest values.
    span = ordered[-1] - ordered[0]
    if ordered[0] % 100 > 1 or ordered[len(ordered) * 9 // 10] < ordered[0] + 0.75 * span:
        return False
    return bool(span < 2 * (np.count_nonzero(np.diff(ordered)) + 1))


def row_numbers(matrix: Floats) -> Bools:
    """Which columns count the rows: from about 1, 101 or 1001, upwards, with at most some gaps.

    One column that counts from about 1 in any order does too. Several such columns are ranks.
    """
    if len(matrix) < 10:
        return np.zeros(matrix.shape[1], dtype=bool)
    found = _count_upwards(matrix)
    start = matrix[:30]
    maybe = ~found & (start[0] == np.floor(start[0])) & (len(matrix) >= 30)
    maybe &= (start.min(axis=0) >= 0) & (start.max(axis=0) <= 2 * len(matrix) + 5)
    if maybe.any():
        maybe[maybe] = (np.diff(np.sort(start[:, maybe], axis=0), axis=0) >= 1).all(axis=0)
    if maybe.any():
        ordered = np.sort(matrix[:, maybe], axis=0)
        maybe[maybe] = _count_upwards(ordered) & (ordered[0] <= 5)
        found |= maybe & (maybe.sum() == 1)
    return found


def _count_upwards(matrix: Floats) -> Bools:
    n_rows, first, last = len(matrix), matrix[0], matrix[-1]
    slack = 2 * n_rows if n_rows >= 30 else n_rows - 1
    found = (first >= 0) & (first < 1e6) & (last >= first + n_rows - 1) & (last <= first + slack)
    values = matrix[:, found]
    counts = (values == np.floor(values)).all(axis=0) & (values[1:] > values[:-1]).all(axis=0)
    found[found] = counts & (values[0] % 100 <= 5)
    return found


def leading_code(matrix: Floats) -> bool:
    """Whether the first column is a long sample code beside small measurements, as in UCI files."""
    first, others = matrix[:, 0], np.abs(matrix[:, 1:])
    if others.size == 0 or not (first == np.floor(first)).all() or first.max() > 1e15:
        return False
    return bool(
        first.min() >= 10_000
        and np.median(first) >= 100_000
        and first.min() / 100 > np.median(np.fmax.reduce(others, axis=1))
        and len(np.unique(first)) > 0.8 * len(first)
        and np.gcd.reduce(first.astype(np.int64)) == 1
        and (first % 10 != 0).mean() > 0.5
    )
