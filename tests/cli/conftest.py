import shutil

import pytest
from clinic import QUICK, clinic, run


@pytest.fixture(scope="session")
def saved_model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    clinic().to_csv(folder / "train.csv", index=False)
    run("fit", folder / "train.csv", *QUICK, "--out", folder / "model.evo")
    return folder / "model.evo"


@pytest.fixture
def workplace(tmp_path, monkeypatch, saved_model):
    """A current folder with train.csv, a forest fitted on it as model.evo, and new.csv."""
    monkeypatch.chdir(tmp_path)
    clinic().to_csv("train.csv", index=False)
    clinic(40, seed=1).to_csv("new.csv", index=False)
    shutil.copy(saved_model, "model.evo")
    return tmp_path
