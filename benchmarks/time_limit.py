"""How closely the default model keeps to `time_limit`, on all cores.

python benchmarks/time_limit.py DATA/datasets
"""

import sys
import time

from forests import synthetic
from suites import load_table

from evoforest import EvoForestClassifier


def main(folder):
    EvoForestClassifier(random_state=0).fit(*synthetic(300, 10))
    cases = {
        "pima-diabetes": (0.1, 3),
        "waveform-5000": (1, 5),
        "letter": (2, 8),
        "adult": (1, 8),
        "500,000 x 20": (2, 10),
    }
    for name, limits in cases.items():
        X, y = synthetic(500_000, 20) if name[0].isdigit() else load_table(folder, name, None)
        for limit in limits:
            # Enough generations that the limit always ends the search.
            model = EvoForestClassifier(time_limit=limit, generations=10_000, random_state=0)
            start = time.perf_counter()
            model.fit(X, y)
            seconds, board = time.perf_counter() - start, model.leaderboard_
            print(
                f"{name}: {seconds:.1f} s of {limit} s, "
                f"{len(board)} candidates, {(board.weight > 0).sum()} members"
            )


if __name__ == "__main__":
    main(sys.argv[1])
