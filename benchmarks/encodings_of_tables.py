"""Compare encoding detectors on short tables with few letters beyond ASCII.

Usage: python benchmarks/encodings_of_tables.py
Peers are measured if they are installed: chardet, charset-normalizer, cchardet, chardetng-py.
Each gets the whole file, and then only its distinct words beyond ASCII, as evoforest's does.
"""

import re
import time
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from importlib.util import find_spec

import numpy as np

from evoforest.tables.formats.opening import detect_encoding

# Each word goes into a header, and then into a column of levels.
WORDS = {
    "cp1252": "décès âge fièvre Größe Gefäß männlich año sí presión coração não età kön højde "
    "µg/L °C kg/m² ±SD Müller naïve",
    "cp1250": "płeć ciśnienie mężczyzna věk pohlaví žena életkor nő",
    "cp1251": "возраст пол глюкоза здоровый",
    "cp1253": "ηλικία φύλο",
    "cp1254": "yaş doğum",
    "cp932": "年齢 性別 血圧",
    "gbk": "年龄 性别 血压",
    "cp949": "나이 성별",
    "mac_roman": "décès Größe año",
    "utf-8": "décès µg/L płeć возраст 年龄",
    "utf-16": "décès age",
}
DETECTORS: dict[str, Callable[..., str | None]] = {
    "chardet": lambda library, data: library.detect(data)["encoding"],
    "charset_normalizer": lambda library, data: library.detect(data)["encoding"],
    "cchardet": lambda library, data: library.detect(data)["encoding"],
    "chardetng_py": lambda library, data: library.detect(data, allow_utf8=True),
}


def tables() -> Iterator[tuple[str, str]]:
    random = np.random.default_rng(0)
    for encoding, words in WORDS.items():
        for word in words.split():
            for name, level, n_rows in (word, "ill", 20), (word, "ill", 300), ("class", word, 40):
                rows = [
                    f"P{row};{random.integers(90)};{random.normal(9):.2f};"
                    f"{random.choice([level, 'well'])}\n"
                    for row in range(n_rows)
                ]
                yield encoding, f"id;age;crp;{name}\n" + "".join(rows)


def measure(name: str, detect: Callable[[bytes], str | None]) -> None:
    right: Counter[str] = Counter()
    total: Counter[str] = Counter()
    start = time.process_time()
    for encoding, text in tables():
        data = text.encode(encoding)
        group = encoding[:3].upper() if encoding.startswith("utf") else "other"
        group = encoding if encoding == "cp1252" else group
        total[group] += 1
        right[group] += data.decode(detect(data) or "ascii", errors="replace") == text
    shares = "  ".join(f"{group} {right[group]}/{count}" for group, count in total.items())
    print(f"{name:20} {shares}  {time.process_time() - start:.1f} s")


def words_of(data: bytes) -> bytes:
    if data.startswith(b"\xff\xfe"):
        return data
    words = dict.fromkeys(re.findall(rb"[@-\xff]+", data))
    return b"".join(word + b" " for word in words if not word.isascii())


if __name__ == "__main__":
    measure("evoforest", detect_encoding)
    for name, call in DETECTORS.items():
        if find_spec(name):
            detect = partial(call, import_module(name))
            measure(name, detect)
            measure("  on the words", lambda data, detect=detect: detect(words_of(data)))
