"""Synthetic classes that vary smoothly, and so hold no kinds. Each takes a generator and a size."""

import numpy as np
from scipy.special import expit


def behind_markers(random, latent, n_markers=6, noise=0.3):
    """Markers that each follow the latent coordinates, scaled to one, with noise of their own."""
    latent = latent.reshape(len(latent), -1)
    latent = (latent - latent.mean(axis=0)) / np.sqrt(latent.var(axis=0).mean())
    loadings = np.linalg.qr(random.normal(size=(n_markers, latent.shape[1])))[0].T
    signal = latent @ loadings * np.sqrt(n_markers / latent.shape[1])
    return signal + noise * random.normal(size=signal.shape)


def shape(draw, **settings):
    return lambda random, n_rows: behind_markers(random, draw(random, n_rows), **settings)


def curve(*coordinates):
    """Rows spread evenly over t from 0 to 1."""

    def draw(random, n_rows):
        t = random.random(n_rows)
        return np.column_stack([coordinate(t) for coordinate in coordinates])

    return draw


def arc(turns, radius=lambda t: 1):
    angle = 2 * np.pi * turns
    return curve(lambda t: radius(t) * np.cos(angle * t), lambda t: radius(t) * np.sin(angle * t))


def branches(random, n_rows):
    angle = 2 * np.pi * random.integers(3, size=n_rows) / 3
    return random.random((n_rows, 1)) * np.column_stack([np.cos(angle), np.sin(angle)])


def staggered(random, n_rows):
    """Markers that rise one after another, as in the cascade of a disease."""
    rises = expit(10 * (random.random((n_rows, 1)) - np.linspace(0.1, 0.9, 6)))
    return rises + 0.1 * random.normal(size=rises.shape)


def saturating(random, n_rows):
    """Markers that level off at both ends of one even severity, each about its own midpoint."""
    rises = np.tanh(2 * (random.uniform(-1.7, 1.7, (n_rows, 1)) - random.uniform(-1, 1, 8)))
    return rises + 0.2 * random.normal(size=rises.shape)


def passing(n_markers, noise):
    """Markers that each rise and fall at a stage of their own, so that stages share almost none."""

    def draw(random, n_rows):
        peaks = np.exp(-np.square((random.random((n_rows, 1)) - random.random(n_markers)) / 0.21))
        return peaks + noise * random.normal(size=peaks.shape)

    return draw


def noisy(draw, spread):
    """Eight markers whose noise has a spread per row, given the first latent coordinate."""

    def make(random, n_rows):
        latent = draw(random, n_rows)
        table = behind_markers(random, latent, 8, noise=0)
        return table + spread(random, latent[:, :1]) * random.normal(size=table.shape)

    return make


def with_programmes(random, n_rows):
    """A horseshoe in a wide table whose markers also follow six unrelated normal factors."""
    table = behind_markers(random, arc(0.75)(random, n_rows), 200, noise=1.4)
    factors = random.normal(size=(n_rows, 6)) / np.sqrt(np.arange(1, 7))
    return table + factors @ random.normal(size=(6, 200)) / 2


def sheet(draw):
    """A curve drawn out sideways."""
    return lambda random, n_rows: np.column_stack([draw(random, n_rows), 3 * random.random(n_rows)])


def items(n_items, thresholds):
    """Answers to a questionnaire, all driven by one even severity."""

    def draw(random, n_rows):
        felt = 3.5 * (random.random((n_rows, 1)) - 0.5) + 0.5 * random.normal(
            size=(n_rows, n_items)
        )
        return np.digitize(felt + random.normal(0, 0.3, n_items), thresholds).astype(float)

    return draw


def with_gaps(random, table):
    return np.where(random.random(table.shape) < 0.1, np.nan, table)


def with_sex(random, n_rows):
    table, male = even(random, n_rows), random.random(n_rows) < 0.5
    return np.column_stack([table, male, random.normal(size=n_rows) + 1.8 * male])


wave = curve(lambda t: 3 * t, lambda t: np.sin(2 * np.pi * t))
letter_s = curve(
    lambda t: np.sin(3 * np.pi * (t - 0.5)),
    lambda t: np.sign(t - 0.5) * (np.cos(3 * np.pi * (t - 0.5)) - 1),
)
spiral = arc(1.5, radius=lambda t: 1 + 2 * t)
even = shape(curve(lambda t: t))
CONTINUUMS = {
    "even": even,
    "even, little noise": shape(curve(lambda t: t), noise=0.05),
    "even, much noise": shape(curve(lambda t: t), noise=1.0),
    "even, 1,000 markers": shape(curve(lambda t: t), n_markers=1000, noise=2.0),
    "even, 10% missing": lambda r, n: with_gaps(r, even(r, n)),
    "even, with sex and height": with_sex,
    "even, above a detection limit": lambda r, n: np.maximum(even(r, n), -0.4),
    "even, behind 10 yes/no items": items(10, [0]),
    "even, behind 8 five-point items": items(8, [-1.2, -0.4, 0.4, 1.2]),
    "exponential": shape(lambda r, n: r.exponential(size=n)),
    "lognormal": shape(lambda r, n: r.lognormal(size=n)),
    "heavy-tailed": shape(lambda r, n: r.standard_t(3, n)),
    "half circle": shape(arc(0.5), noise=0.15),
    "horseshoe": shape(arc(0.75), noise=0.15),
    "horseshoe, much noise": shape(arc(0.75), noise=0.6),
    "horseshoe, 30 markers": shape(arc(0.75), n_markers=30, noise=1.0),
    "horseshoe, 1,000 markers": shape(arc(0.75), n_markers=1000, noise=3.0),
    "horseshoe, among other factors": with_programmes,
    "horseshoe, heavy-tailed noise": noisy(
        arc(0.75), lambda r, x: r.gamma(2.5, 2.5, x.shape) ** -0.5
    ),
    "horseshoe, growing noise": noisy(arc(0.75), lambda r, x: 0.5 * np.exp(0.7 * x)),
    "helix": shape(curve(lambda t: np.cos(9 * t), lambda t: np.sin(9 * t), lambda t: 3 * t)),
    "ring": shape(arc(1), noise=0.15),
    "spiral": shape(spiral, noise=0.1),
    "spiral, much noise": shape(spiral, noise=0.35),
    "S": shape(letter_s, noise=0.15),
    "S, much noise": shape(letter_s, noise=0.45),
    "parabola": shape(curve(lambda t: t, lambda t: (2 * t - 1) ** 2), noise=0.15),
    "V": shape(curve(lambda t: t, lambda t: np.abs(2 * t - 1)), noise=0.15),
    "wave": shape(wave, noise=0.15),
    "wave, much noise": shape(wave, noise=0.6),
    "wave of three crests, much noise": shape(
        curve(lambda t: 3 * t, lambda t: np.sin(3 * np.pi * t)), noise=0.5
    ),
    "staggered rises": staggered,
    "saturating markers": saturating,
    "passing markers": passing(12, 0.2),
    "passing markers, 150 of them": passing(150, 0.5),
    "three branches": shape(branches, noise=0.15),
    "square": shape(lambda r, n: r.random((n, 2))),
    "square, 500 markers": shape(lambda r, n: r.random((n, 2)), n_markers=500, noise=2.0),
    "triangle": shape(lambda r, n: r.dirichlet(np.ones(3), n), noise=0.15),
    "rolled sheet": shape(sheet(spiral), noise=0.2),
    "folded sheet": shape(sheet(letter_s), noise=0.2),
    "cube": shape(lambda r, n: r.random((n, 3)), noise=0.15),
}
