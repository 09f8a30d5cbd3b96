from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LogisticRegression
from small_data import noisy

from evoforest.learners.smooth.lbfgs import Problem, loss_and_gradient
from evoforest.learners.smooth.logistic import fit_logistic
from evoforest.models.steps import Softmax


def test_it_agrees_with_scikit_learn_under_weights():
    data = noisy(150, n_classes=3)
    data = replace(data, weights=np.random.default_rng(0).uniform(0.2, 3, 150))
    ours = Softmax().apply(fit_logistic(data, penalty=2.0).apply(data.matrix))
    theirs = LogisticRegression(C=0.5, tol=1e-8, max_iter=1000)
    theirs.fit(data.matrix, data.labels, data.weights / data.weights.mean())
    assert_allclose(ours, theirs.predict_proba(data.matrix), atol=0.01)


@pytest.mark.parametrize("n_lines", [0, 2])
def test_loss_and_gradient_match_a_naive_version(n_lines):
    rng = np.random.default_rng(0)
    inputs = np.vstack([rng.normal(size=(4, 30)), np.ones(30)]).astype("f4")
    indicators = rng.integers(6, size=(n_lines, 30), dtype=np.int32)
    labels, weights = rng.integers(3, size=30), rng.uniform(0.5, 2, 30).astype("f4")
    point = rng.normal(0, 0.5, 15 + 18).astype("f4")
    penalties = rng.random(len(point)).astype("f4")

    def naive(point):
        scores = (point[:15].reshape(3, -1) @ inputs).T
        scores = scores + np.eye(6)[indicators].sum(axis=0) @ point[15:].reshape(3, -1).T
        probabilities = Softmax().apply(scores)
        return penalties @ point**2 / 2 - weights @ np.log(probabilities[np.arange(30), labels])

    problem = Problem(inputs, indicators, labels, weights, penalties, np.ones((3, 30), "f4"))
    gradient = np.empty_like(point)
    loss = loss_and_gradient(problem, point, gradient)
    nudges = 1e-5 * np.eye(len(point))
    assert loss == pytest.approx(naive(point), rel=1e-5)
    assert_allclose(
        gradient, [(naive(point + n) - naive(point - n)) / 2e-5 for n in nudges], atol=1e-3
    )


def test_focus_shrinks_the_columns_that_do_not_tell():
    data = noisy()
    plain, focused = (abs(fit_logistic(data, penalty=5.0, focus=f).weights) for f in (0, 2))
    assert focused[2:].sum() < plain[2:].sum() / 2
    assert focused[:2].sum() > plain[:2].sum()
