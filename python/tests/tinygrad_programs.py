"""Ordinary Tensor programs on fixed random data. Each runs on the default device."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray
from tinygrad import Context, Tensor, Variable, dtypes, nn

Array = NDArray[Any]


def random(seed: int, *shape: int) -> Tensor:
    return Tensor(np.random.default_rng(seed).standard_normal(shape, np.float32))


def matmul() -> Array:
    return (random(0, 48, 40) @ random(1, 40, 33)).numpy()


def matmul_on_matrix_cores() -> Array:
    left, right = (random(seed, 64, 64).half().realize() for seed in (0, 1))
    return left.matmul(right, dtype=dtypes.float).numpy()


def attention() -> Array:
    query, key, value = (random(seed, 1, 2, 16, 32) for seed in range(3))
    return query.scaled_dot_product_attention(key, value, is_causal=True).numpy()


def sum_of_symbolic_length() -> Array:
    return random(0, 20, 4).realize()[: Variable("rows", 1, 20).bind(7)].sum(0).numpy()


def training() -> Array:
    """The losses of three steps of a small convolutional net, and then its weights."""
    images, labels = random(0, 8, 1, 10, 10), Tensor([0, 1, 2, 3, 0, 1, 2, 3])
    filters, dense = (random(1, 4, 1, 3, 3) / 3).realize(), (random(2, 64, 4) / 8).realize()
    optimizer = nn.optim.Adam([filters, dense], lr=0.01)
    losses = []
    with Context(TRAINING=1):
        for _ in range(3):
            optimizer.zero_grad()
            scores = cast(Tensor, images.conv2d(filters).relu().max_pool2d()).flatten(1) @ dense
            loss = scores.sparse_categorical_crossentropy(labels).backward()
            loss.realize(*optimizer.schedule_step())
            losses.append(loss.item())
    assert losses[2] < losses[0]
    return np.concatenate([losses, filters.numpy().ravel(), dense.numpy().ravel()])


PROGRAMS: list[Callable[[], Array]] = [matmul, matmul_on_matrix_cores, attention, sum_of_symbolic_length, training]
