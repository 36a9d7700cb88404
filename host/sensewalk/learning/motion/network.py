"""Small dense networks, trained to hold on other people and to survive 8-bit weights unchanged."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from sensewalk.learning.compiler import weight_steps
from sensewalk.learning.graph import Array, Network

_EPOCHS = 10
_MOST_SHOWN_ROWS = 2_000_000
_STAGES = 16  # of the learning rate
_BATCH = 256
_DECAY = 0.2
_INPUT_NOISE = 0.15  # standard deviations
# A feature that was steady in training must not explode later, nor pass the device's limit of 32.
_REACH = 30  # standard deviations
_LEAST_DEVIATION = 4.0  # counts
_NEW_INPUT_DEVIATION = 10_000  # such an input is a probability, which counts to 32768


class Pace(NamedTuple):
    learning_rate: float
    least_shown_rows: int  # so little data gets more epochs


_FROM_SCRATCH = Pace(3e-3, 400_000)


def fit_network(
    rows: Array, labels: Array, weights: Array, extremes: Array, layers: Sequence[int], seed: int
) -> Pipeline:
    """`labels` are whole numbers below the last of `layers`; not all need occur.

    `extremes` are the least and the greatest inputs that the network may meet later.
    """
    mean = rows.mean(axis=0)
    least = np.maximum(np.abs(extremes - mean).max(axis=0) / _REACH, _LEAST_DEVIATION)
    deviation = np.maximum(rows.std(axis=0, dtype=np.float32), least)
    model = _untrained(mean, deviation, layers[:-1], layers[-1], seed)
    return keep_training(model, rows, labels, weights, seed)


def _untrained(mean: Array, deviation: Array, hidden: Sequence[int], classes: int, seed: int) -> Pipeline:
    scaler = StandardScaler().fit([mean - deviation, mean + deviation])
    network = MLPClassifier(hidden, alpha=_DECAY, random_state=seed)
    network.partial_fit(np.zeros((1, len(mean)), np.float32), [0], classes=np.arange(classes))
    return make_pipeline(scaler, network)


def restored(stored: Network, inputs: int, classes: int) -> Pipeline:
    """A stored network, ready to train on. Inputs and classes beyond its own start out without effect."""
    more = inputs - len(stored.mean)
    mean = np.pad(stored.mean, (0, more))
    deviation = np.pad(stored.deviation, (0, more), constant_values=_NEW_INPUT_DEVIATION)
    weights, biases = ([layer[part] for layer in stored.layers] for part in (0, 1))
    weights[0] = np.pad(weights[0], ((0, more), (0, 0)))
    weights[-1] = np.pad(weights[-1], ((0, 0), (0, classes - len(biases[-1]))))
    biases[-1] = np.pad(biases[-1], (0, classes - len(biases[-1])), constant_values=biases[-1].min())
    if classes == 2:  # scikit-learn keeps one logit for two classes
        weights[-1], biases[-1] = np.diff(weights[-1]), np.diff(biases[-1])
    model = _untrained(mean, deviation, [len(each) for each in biases[:-1]], classes, 0)
    model[-1].coefs_ = [each.astype(np.float32) for each in weights]
    model[-1].intercepts_ = [each.astype(np.float32) for each in biases]
    return model


def keep_training(
    model: Pipeline, rows: Array, labels: Array, weights: Array, seed: int, pace: Pace = _FROM_SCRATCH
) -> Pipeline:
    """Adam on noisy inputs, at a rate that falls to nothing."""
    scaler, network = model[0], model[-1]
    inputs = (rows.astype(np.float32) - scaler.mean_.astype(np.float32)) / scaler.scale_.astype(np.float32)
    weights = (weights / weights.mean()).astype(np.float32)
    random = np.random.default_rng(seed)
    shown = int(np.clip(_EPOCHS * len(rows), pace.least_shown_rows, _MOST_SHOWN_ROWS))
    network.set_params(batch_size=_BATCH, shuffle=False)
    for stage, order in enumerate(np.array_split(random.permutation(shown) % len(rows), _STAGES)):
        noisy = random.random((len(order), rows.shape[1]), np.float32)
        noisy -= 0.5
        noisy *= _INPUT_NOISE * 12**0.5
        noisy += inputs[order]
        # partial_fit reads the rate only when it makes its optimiser, and has no public way to change it.
        vars(network).pop("_optimizer", None)
        network.set_params(learning_rate_init=pace.learning_rate * (1 - stage / _STAGES) ** 2)
        network.partial_fit(noisy, labels[order], sample_weight=weights[order])
        for layer in network.coefs_:
            layer[np.abs(layer) < 1e-6] = 0  # dead weights decay into denormals, which are very slow
    for layer in network.coefs_:
        steps = weight_steps(layer)
        layer[:] = np.rint(layer / steps) * steps
    return model
