from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LogisticRegression
from small_data import checkerboard, dataset, noisy

from evoforest.learners.lbfgs import Problem, loss_and_gradient
from evoforest.learners.logistic import fit_logistic
from evoforest.models.steps import Softmax


def test_it_agrees_with_scikit_learn_under_weights():
    data = noisy(150, n_classes=3)
    data = replace(data, weights=np.random.default_rng(0).uniform(0.2, 3, 150))
    ours = Softmax().apply(fit_logistic(data, 0, penalty=2.0).apply(data.matrix))
    theirs = LogisticRegression(C=0.5, tol=1e-8, max_iter=1000)
    theirs.fit(data.matrix, data.labels, data.weights / data.weights.mean())
    assert_allclose(ours, theirs.predict_proba(data.matrix), atol=0.01)


@pytest.mark.parametrize("hidden", [0, 3])
def test_loss_and_gradient_match_a_naive_version(hidden):
    rng = np.random.default_rng(hidden)
    inputs = np.vstack([rng.normal(size=(4, 30)), np.ones(30)]).astype("f4")
    labels, weights = rng.integers(3, size=30), rng.uniform(0.5, 2, 30).astype("f4")
    point = rng.normal(0, 0.5, 5 * hidden + 3 * (hidden + 1 if hidden else 5)).astype("f4")
    penalties = rng.random(len(point)).astype("f4")

    def naive(point):
        last = inputs
        if hidden:
            sums = point[: 5 * hidden].reshape(hidden, 5) @ inputs
            last = np.vstack([sums / np.sqrt(1 + sums**2), np.ones(30)])
        probabilities = Softmax().apply((point[5 * hidden :].reshape(3, -1) @ last).T)
        return penalties @ point**2 / 2 - weights @ np.log(probabilities[np.arange(30), labels])

    space = [np.ones((rows, 30), "f4") for rows in (hidden + 1, hidden + 1, 3)]
    gradient = np.empty_like(point)
    loss = loss_and_gradient(Problem(inputs, labels, weights, penalties, *space), point, gradient)
    nudges = 1e-5 * np.eye(len(point))
    assert loss == pytest.approx(naive(point), rel=1e-5)
    assert_allclose(
        gradient, [(naive(point + n) - naive(point - n)) / 2e-5 for n in nudges], atol=1e-3
    )


def test_a_hidden_layer_parts_what_no_line_can():
    matrix, labels = checkerboard()
    data = dataset(4 * matrix - 2, labels)
    line, network = (fit_logistic(data, 0, penalty=0.3, hidden=h) for h in (0, 8))
    assert (line.apply(data.matrix).argmax(axis=1) == labels).mean() < 0.8
    assert (network.apply(data.matrix).argmax(axis=1) == labels).mean() > 0.98


def test_focus_shrinks_the_columns_that_do_not_tell():
    data = noisy()
    plain, focused = (abs(fit_logistic(data, 0, penalty=5.0, focus=f).weights) for f in (0, 2))
    assert focused[2:].sum() < plain[2:].sum() / 2
    assert focused[:2].sum() > plain[:2].sum()
