"""EMR2vec's autoencoder: one hidden layer with leaky ReLU, and a tanh output.

The paper gives the layers and no more. Squared error, Adam and the lack of biases, which keeps
an empty vector at the origin, are medkin's choices.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from medkin.reasoning.kernels import Floats, in_blocks, kernel

UNITS = 512
LEAK = 0.01
BATCH = 256
STEPS = 240  # of training, so that its time does not grow with the number of vectors
RATE = 0.003


def encode(vectors: Any, weights: Floats) -> Floats:
    hidden = vectors @ weights
    reduced: Floats = np.maximum(hidden, LEAK * hidden)
    return reduced


def gradients(batch: Any, encoder: Floats, decoder: Floats) -> tuple[float, Floats, Floats]:
    """Half the squared error of a sparse batch, and its gradient for each layer."""
    hidden = encode(batch, encoder)
    output = np.tanh(hidden @ decoder.T)
    error = output - batch
    at_output = error * (1 - output * output)
    at_hidden = (at_output @ decoder) * np.where(hidden > 0, 1, LEAK).astype(hidden.dtype)
    return float(np.vdot(error, error)) / 2, batch.T @ at_hidden, at_output.T @ hidden


def train(
    vectors: Any,
    units: int = UNITS,
    steps: int = STEPS,
    progress: Callable[[int, float], object] | None = None,
) -> tuple[Floats, Floats]:
    """The encoder's and the decoder's weights, each with a row for every column of `vectors`."""
    random = np.random.default_rng(0)
    count, width = vectors.shape
    start = random.standard_normal((width, units), np.float32) / np.float32(np.sqrt(units))
    layers = start, start.copy()  # transposes, which nearly reconstruct from the first step
    moments = np.zeros((2, 2, width, units), np.float32)
    for step in range(1, steps + 1 if count and width else 0):
        batch = vectors[random.choice(count, min(BATCH, count), replace=False)]
        loss, *slopes = gradients(batch, *layers)
        rate = RATE * np.sqrt(1 - 0.999**step) / (1 - 0.9**step)
        for layer, slope, (mean, square) in zip(layers, slopes, moments, strict=True):
            in_blocks(
                partial(_step, rate, layer, np.ascontiguousarray(slope), mean, square), width, 4096
            )
        if progress:
            progress(step, loss / batch.shape[0])
    return layers


def _step(
    rate: float, weights: Floats, slope: Floats, mean: Floats, square: Floats, i: int, j: int
) -> None:
    _adam(weights[i:j], slope[i:j], mean[i:j], square[i:j], rate)


@kernel
def _adam(weights: Floats, slope: Floats, mean: Floats, square: Floats, rate: float) -> None:
    single = np.float32
    for row in range(weights.shape[0]):
        for unit in range(weights.shape[1]):
            # The offset keeps unused terms' moments out of the slow denormal range.
            g = slope[row, unit] + single(1e-12)
            m = mean[row, unit] = single(0.9) * mean[row, unit] + single(0.1) * g
            v = square[row, unit] = single(0.999) * square[row, unit] + single(0.001) * g * g
            weights[row, unit] -= single(rate) * m / (np.sqrt(v) + single(1e-4))
