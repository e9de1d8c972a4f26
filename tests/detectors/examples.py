import numpy as np


def two_classes(rows):
    random = np.random.default_rng(rows)
    values = random.standard_normal((rows, 5)).astype(np.float32)
    return values * [1, 100, 1, 1, 0] + 7, values[:, 0] + values[:, 1] ** 2 + 0.3 * values[:, 2] > 1
