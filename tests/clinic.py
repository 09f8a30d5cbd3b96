"""A small made-up clinical table, and the command run in this process."""

import io
import json
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

from evoforest.cli import main

QUICK = ("--method", "forest", "--folds", "0", "--no-report", "--force")


def clinic(n_rows=60, seed=0):
    random = np.random.default_rng(seed)
    sick = np.arange(n_rows) % 3 == 0
    table = pd.DataFrame(
        {
            "patient_id": [f"P{seed}{row:04}" for row in range(n_rows)],
            "age": random.integers(30, 80, n_rows),
            "sex": random.choice(["Female", "Male"], n_rows),
            "crp µg/L": random.lognormal(1 + sick, 0.7).round(2),
            "glucose": random.normal(5.5 + 2 * sick, 1).round(1),
            "site": random.choice(["Zürich", "São Paulo", "New York"], n_rows),
            "outcome": np.where(sick, "relapse", "remission"),
        }
    )
    table.loc[[3, 7], "crp µg/L"] = np.nan
    return table


class Result(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def table(self):
        return pd.read_csv(io.StringIO(self.out), dtype={"prediction": str}, keep_default_na=False)


def run(*arguments, code=0):
    out, err = io.TextIOWrapper(io.BytesIO(), "utf-8"), io.StringIO()
    with redirect_stdout(out), redirect_stderr(err), pytest.raises(SystemExit) as stop:
        main([str(argument) for argument in arguments])
    out.seek(0)
    result = Result(stop.value.code, out.read(), err.getvalue())
    assert code is None or result.code == code, result.err
    return result


def refusal(*arguments):
    """The one message of a command that must exit with 2 and print no result."""
    result = run(*arguments, code=2)
    assert result.out == ""
    assert result.err.count("Error: ") == 1
    return result.err.partition("Error: ")[2]
