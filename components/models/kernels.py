"""The CPU's inner loops. Each would take PyTorch several passes over memory; Numba needs one."""

from math import factorial

import numpy as np
from numba import njit

kernel = njit(fastmath=True, cache=True, nogil=True, error_model="numpy")
# Compiled apart, a part could add in another order on the first run than from the cache.
part = njit(inline="always")
LOG2_E = np.float32(np.log2(np.e))
EXP2_SERIES = np.array([np.log(2) ** n / factorial(n) for n in range(6, -1, -1)], np.float32)
GELU_LINEAR, GELU_CUBIC = (np.float32(np.sqrt(8 / np.pi) * each) for each in (1, 0.044715))


@part
def largest(values: np.ndarray) -> np.float32:
    """The greatest magnitude. Floats order as their bits do, and integers vectorise better."""
    most = np.int32(1 << 26)  # tiny, yet safe to divide by
    for bits in values.view(np.int32):
        most = max(most, np.int32(bits & 0x7FFFFFFF))
    return np.int32(most).view(np.float32)


@kernel
def round_weights(weight: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Signed bytes, with each row's scale and sum."""
    rounded = np.empty(weight.shape, np.int8)
    scales, sums = np.empty(len(weight), np.float32), np.empty(len(weight), np.float32)
    pairs = np.zeros(weight.shape[1] // 2, np.float32)
    for row in range(len(weight)):
        # Without VNNI, neighbouring products are summed in 16 bits: bound the pairs as well.
        for i in range(len(pairs)):
            pairs[i] = weight[row, 2 * i] + weight[row, 2 * i + 1]
        scales[row] = max(largest(weight[row]), largest(pairs)) / 127
        factor, total = np.float32(1 / scales[row]), np.float32(0)
        for i in range(weight.shape[1]):
            value = np.rint(weight[row, i] * factor)
            rounded[row, i] = np.int32(value)
            total += value
        sums[row] = total
    return rounded, scales, sums


@kernel
def round_inputs(rows: np.ndarray, offsets: np.ndarray, unsigned: np.ndarray) -> np.ndarray:
    """Fills `unsigned` with bytes around 128, and returns each row's scale."""
    scales = np.empty((len(rows), 1), np.float32)
    for row in range(len(rows)):
        scales[row] = scale = largest(rows[row]) / 126.9
        factor = np.float32(1 / scale)
        for i in range(rows.shape[1]):
            unsigned[row, i] = np.int32(rows[row, i] * factor + offsets[i])
    return scales


@part
def widened(bf16: np.uint16) -> np.float32:
    return np.uint32(np.uint32(bf16) << 16).view(np.float32)


@kernel
def attend(
    queries: np.ndarray, store: np.ndarray, places: np.ndarray, bias: np.ndarray
) -> np.ndarray:
    """`Context.attend`, reading the store where it lies. Its bf16 comes as 16-bit integers."""
    rows, heads, width = queries.shape
    found, weights = np.zeros_like(queries), np.empty((heads, places.shape[1]), np.float32)
    for row in range(rows):
        count = (places[row] >= 0).sum()
        for place in range(count):
            keys = store[places[row, place], 0]
            for head in range(heads):
                score = bias[row % len(bias), head, place]
                for i in range(width):
                    score += queries[row, head, i] * widened(keys[head, i])
                weights[head, place] = score
        softmax(weights, count)
        for place in range(count):
            values = store[places[row, place], 1]
            for head in range(heads):
                weight = weights[head, place]
                for i in range(width):
                    found[row, head, i] += weight * widened(values[head, i])
    return found


@part
def softmax(rows: np.ndarray, count: int) -> None:
    for row in range(len(rows)):
        most, total = rows[row, 0], np.float32(0)
        for i in range(count):
            most = max(most, rows[row, i])
        for i in range(count):
            rows[row, i] = exp(rows[row, i] - most)
            total += rows[row, i]
        for i in range(count):
            rows[row, i] /= total


@part
def exp(x: np.float32) -> np.float32:
    """Unlike the C library's, this vectorises."""
    power = min(max(x, np.float32(-30)), np.float32(30)) * LOG2_E
    whole, rest = np.rint(power), np.float32(0)
    for i in range(len(EXP2_SERIES)):
        rest = rest * (power - whole) + EXP2_SERIES[i]
    return rest * np.int32((np.int32(whole) + 127) << 23).view(np.float32)


@kernel
def gated_gelu(inner: np.ndarray) -> np.ndarray:
    """GELU's tanh form of each row's first half, times its second."""
    width = inner.shape[1] // 2
    found = np.empty((len(inner), width), np.float32)
    for row in range(len(inner)):
        gates, values = inner[row, :width], inner[row, width:]
        for i in range(width):
            x = gates[i]
            odds = exp(-x * (GELU_LINEAR + GELU_CUBIC * x * x))
            found[row, i] = values[i] * x / (np.float32(1) + odds)
    return found


@kernel
def normalised(rows: np.ndarray, weight: np.ndarray, epsilon: float) -> np.ndarray:
    """RMS normalisation."""
    found = np.empty_like(rows)
    for row in range(len(rows)):
        squares = np.float32(0)
        for i in range(len(weight)):
            squares += rows[row, i] * rows[row, i]
        factor = np.float32(1 / np.sqrt(squares / len(weight) + epsilon))
        for i in range(len(weight)):
            found[row, i] = rows[row, i] * factor * weight[i]
    return found
