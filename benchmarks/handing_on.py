"""One-thread CPU seconds to save, load, export and explain a model, and how exact the results are.

python benchmarks/handing_on.py DATA/datasets iris pima-diabetes soybean leukemia-golub
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import onnxruntime
import pandas as pd
from suites import load_table, standard_split, table_names
from threadpoolctl import threadpool_limits

import evoforest
from evoforest.estimators.methods import METHODS, make_method
from evoforest.models.onnx_inputs import onnx_inputs


def measure(X, y, path, args):
    row = {}

    def timed(name, work, *arguments):
        start = time.process_time()
        result = work(*arguments)
        row[name] = time.process_time() - start
        return result

    X_train, X_test, y_train, _ = standard_split(X, y, 0)
    model = timed("fit", make_method(args.method, random_state=0, n_jobs=1).fit, X_train, y_train)
    timed("save", model.save, path)
    timed("load", evoforest.load, path)
    graph = timed("export", lambda: model.to_onnx().SerializeToString())
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    [theirs] = onnxruntime.InferenceSession(graph, options).run(
        ["probabilities"], onnx_inputs(model, X)
    )
    row["file MB"], row["ONNX MB"] = path.stat().st_size / 1e6, len(graph) / 1e6
    row["ONNX error"] = np.abs(theirs - model.predict_proba(X)).max()
    if len(shown := X_test[: args.explained_rows]):
        shap = timed("explain a row", lambda: evoforest.explain(model, shown, n_jobs=1))
        row["explain a row"] /= len(shown)
        total = shap.base_values + shap.values.sum(axis=1)
        row["sum error"] = np.abs(total - model.predict_proba(shown)).max()
    return row


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("tables", nargs="*", help="by default, the whole suite")
    parser.add_argument("--method", default="auto", choices=METHODS)
    parser.add_argument("--explained-rows", type=int, default=10)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        path = Path(folder) / "model.evo"
        # Keep imports and compilation out of the timing.
        measure(
            pd.DataFrame(np.random.default_rng(0).random((40, 2))), np.arange(40) % 2, path, args
        )
        names = args.tables or table_names(args.folder)
        rows = {name: measure(*load_table(args.folder, name), path, args) for name in names}
    print(pd.DataFrame(rows).T.to_string(float_format="{:.2g}".format))


if __name__ == "__main__":
    main()
