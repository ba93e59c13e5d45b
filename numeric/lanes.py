"""The kernels of the set measures.

Every measure is a sum, over one patient's nodes, of a value that depends on the node and on the
other patient. So a few dozen other patients are taken at once, one to a vector lane: a table gets
a row per node in use and a column per lane, and `sum_rows` adds up each patient's rows. No
concept-by-concept table is ever built, so memory does not grow with the square of the vocabulary.
"""

import numpy as np

from medkin.numeric.profiles import Compact
from medkin.reasoning.kernels import Floats, Ints, Lists, inlined, kernel


@inlined
def _slots(ancestors: Lists, lanes: Lists) -> tuple[Ints, int]:
    """Number from 1 the nodes that some lane has a finding under. The others get 0."""
    slot = np.zeros(len(ancestors.starts) - 1, np.int32)
    count = 1
    for finding in lanes.items:
        for at in range(ancestors.starts[finding], ancestors.starts[finding + 1]):
            if slot[ancestors.items[at]] == 0:
                slot[ancestors.items[at]] = count
                count += 1
    return slot, count


@kernel
def best_matches(
    ancestors: Lists, weight: Floats, relative: bool, nodes: Ints, lanes: Lists
) -> Floats:
    """Each node's best score with a finding of each lane.

    The score is the highest weight of a common ancestor x, or if `relative`, 2·w(x)/(w(a) + w(b)):
    Lin for IC and Wu-Palmer for depth. Through a given x, the best b is the lightest finding
    under it, so one value per ancestor stands for the whole patient.
    """
    width = len(lanes.starts) - 1
    slot, count = _slots(ancestors, lanes)
    lightest = np.full((count, width), np.inf)
    for lane in range(width):
        for finding in lanes.items[lanes.starts[lane] : lanes.starts[lane + 1]]:
            for at in range(ancestors.starts[finding], ancestors.starts[finding + 1]):
                row = slot[ancestors.items[at]]
                lightest[row, lane] = min(lightest[row, lane], weight[finding])

    table = np.zeros((len(nodes), width))
    for row, node in enumerate(nodes):
        best, own = table[row], weight[node]
        for at in range(ancestors.starts[node], ancestors.starts[node + 1]):
            shared = weight[ancestors.items[at]]
            if slot[ancestors.items[at]] == 0 or shared == 0:
                continue
            other = lightest[slot[ancestors.items[at]]]
            if relative:
                for lane in range(width):
                    best[lane] = max(best[lane], 2 * shared / (own + other[lane]))
            else:
                for lane in range(width):
                    best[lane] = max(best[lane], shared * (other[lane] < np.inf))
        if relative and own == 0:  # a concept matches itself even if it says nothing
            for lane in range(width):
                for at in range(lanes.starts[lane], lanes.starts[lane + 1]):
                    if lanes.items[at] == node:
                        best[lane] = 1
    return table


@inlined
def _bit_count(bits: np.uint64) -> np.uint64:
    # LLVM recognises this idiom and emits the processor's own instruction.
    pairs, nibbles = np.uint64(0x5555555555555555), np.uint64(0x3333333333333333)
    bits = bits - ((bits >> np.uint64(1)) & pairs)
    bits = (bits & nibbles) + ((bits >> np.uint64(2)) & nibbles)
    bits = (bits + (bits >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return (bits * np.uint64(0x0101010101010101)) >> np.uint64(56)


@kernel
def resnik_sums(ancestors: Lists, ic: Floats, nodes: Ints, ranked: Lists, lanes: Lists) -> Floats:
    """Each node's Resnik score, summed over the findings of each lane.

    `ranked` lists each of `nodes`' ancestors by falling IC. A bit set per ancestor marks the
    findings under it, 64 at a time, and each finding counts at the first ancestor that has it.
    """
    width = len(lanes.starts) - 1
    slot, count = _slots(ancestors, lanes)
    table = np.zeros((len(nodes), width))
    counted = np.zeros(width, np.uint64)
    sizes = np.diff(lanes.starts)
    for offset in range(0, sizes.max(), 64):
        active = np.flatnonzero(sizes > offset)
        under = np.zeros((count, len(active)), np.uint64)
        for column, lane in enumerate(active):
            for bit in range(min(64, sizes[lane] - offset)):
                finding = lanes.items[lanes.starts[lane] + offset + bit]
                for at in range(ancestors.starts[finding], ancestors.starts[finding + 1]):
                    under[slot[ancestors.items[at]], column] |= np.uint64(1) << np.uint64(bit)
        sums = np.zeros(len(active))
        for row in range(len(nodes)):
            sums[:], counted[:] = 0, 0
            for at in range(ranked.starts[row], ranked.starts[row + 1]):
                if slot[ranked.items[at]] == 0:
                    continue
                shared, bits = ic[ranked.items[at]], under[slot[ranked.items[at]]]
                for column in range(len(active)):
                    sums[column] += shared * _bit_count(bits[column] & ~counted[column])
                    counted[column] |= bits[column]
            for column, lane in enumerate(active):
                table[row, lane] += sums[column]
    return table


@kernel
def spread(nodes: Ints, lanes: Lists, values: Floats) -> Floats:
    """The lanes' sparse vectors as a table over `nodes`."""
    table = np.zeros((len(nodes), len(lanes.starts) - 1))
    for lane in range(len(lanes.starts) - 1):
        for at in range(lanes.starts[lane], lanes.starts[lane + 1]):
            row = np.searchsorted(nodes, lanes.items[at])
            if row < len(nodes) and nodes[row] == lanes.items[at]:
                table[row, lane] = values[at]
    return table


@kernel
def sum_rows(patients: Compact, weights: Floats, table: Floats, first: int, last: int) -> Floats:
    """Sum the table's rows for each of the patients `first` to `last`, with any `weights`."""
    width = table.shape[1]
    sums = np.zeros((last - first, width))
    for patient in range(first, last):
        total = sums[patient - first]
        for at in range(patients.starts[patient], patients.starts[patient + 1]):
            row, weight = table[patients.rows[at]], weights[at] if len(weights) else 1.0
            for lane in range(width):
                total[lane] += weight * row[lane]
    return sums
