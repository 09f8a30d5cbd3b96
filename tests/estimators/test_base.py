import pandas as pd

from evoforest import ForestClassifier


def test_a_table_without_a_usable_column_fits_with_a_warning(caplog):
    X = pd.DataFrame({"pressure": [f"{100 + row}/80" for row in range(30)]})
    model = ForestClassifier(5).fit(X, [0, 0, 1] * 10)
    assert "No column can be a feature" in caplog.text
    assert model.model_.schema.ignored[0].reason.startswith("numbers mixed with text")
