"""Time `predict_proba` on 100,000 rows and on one row, beside the peers.

    python benchmarks/predict_speed.py DATA_FOLDER --out predictions.csv

Each library predicts with its own forest; onnxruntime runs scikit-learn's. The rows are drawn
with replacement from the table.
"""

import numpy as np
from forests import Ledger, fastest, make_forest, numeric_split, parser_for, ratio_table

LIBRARIES = ("evoforest", "intelex", "scikit-learn", "ydf", "onnxruntime")
TABLES = ("pima-diabetes", "waveform-5000", "letter", "adult")
N_TREES = 100
N_ROWS = 100_000


def predictor(library, threads, X, y):
    """A function from rows to probabilities, and the type of number that it wants."""
    if library != "onnxruntime":
        return make_forest(library, N_TREES, threads).fit(X, y).predict_proba, np.float64
    import onnxruntime
    from skl2onnx import to_onnx

    forest = make_forest("scikit-learn", N_TREES, threads).fit(X, y)
    graph = to_onnx(forest, X[:1].astype(np.float32), options={"zipmap": False})
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(graph.SerializeToString(), settings)
    return lambda rows: session.run(["probabilities"], {"X": rows}), np.float32


def measure(library, threads, X, y, rows):
    predict, dtype = predictor(library, threads, X, y)
    rows = rows.astype(dtype)
    predict(rows[:1])
    singles = iter(rows[:, np.newaxis])
    return {
        "batch": fastest(lambda: predict(rows), threads),
        "one row": fastest(lambda: [predict(next(singles)) for _ in range(20)], threads, 0.1) / 20,
    }


def main():
    options = parser_for(__doc__, LIBRARIES).parse_args()
    ledger = Ledger(options.out, ["table", "threads", "library"])
    for name in options.tables or TABLES:
        X, X_test, y, _ = numeric_split(options.folder, name, max_rows=10_000)
        rows = np.random.default_rng(0).choice(np.vstack([X, X_test]), N_ROWS)
        for library in options.libraries:
            if (key := (name, options.threads, library)) not in ledger:
                ledger.add(key, measure(library, options.threads, X, y, rows))
    results = ledger.read().query("threads == @options.threads")
    for column in "batch", "one row":
        print(f"\n{column}: our seconds, and how many times longer the peers take")
        print(ratio_table(results, ["table"], column).to_string(float_format="%.3g"))


if __name__ == "__main__":
    main()
