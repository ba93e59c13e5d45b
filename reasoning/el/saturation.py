"""Run the saturation kernel to its fixed point, giving it room as it needs."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from medkin.ontology.errors import InputError
from medkin.reasoning.el import contexts as c
from medkin.reasoning.el.rules import Rules
from medkin.reasoning.kernels import Ints, kernel

MAX_FACTS = 1_500_000_000  # 6 GB

Progress = Callable[[int, int], object]  # contexts visited, and contexts queued so far


class Saturation(NamedTuple):
    facts: Ints
    contexts: Ints

    def of(self, context: int) -> Ints:
        start, size = self.contexts[context, [c.START, c.SIZE]]
        return self.facts[start : start + size]


def saturate(rules: Rules, roots: Ints, progress: Progress | None = None) -> Saturation:
    """All that follows for each of `roots`."""
    concepts = len(rules.kept)
    order = _dependencies_first(rules, roots.astype(np.int32))
    contexts = np.zeros((concepts, 5), np.int32)
    contexts[order, c.STATE] = c.QUEUED
    queue = np.zeros(concepts + 2, np.int32)
    queue[: len(order)] = order
    tables = [np.zeros(shape, np.int32) for shape in (32 * concepts, (concepts, 6), (concepts, 2))]
    used = np.array([0, 1, 1, 0, len(order), 0])
    rival = np.zeros(rules.disjointness_count, np.int64)
    outcome = c.LINKS
    while used[c.HEAD] < used[c.TAIL]:
        facts, links, waiters = tables
        if outcome == c.LINKS:
            mark, offered = np.zeros((2, concepts + len(links)), np.int64)
            found, todo, pending = np.zeros((3, len(mark) + 1), np.int32)
        state = c.State(
            facts, links, waiters, contexts, queue, used, mark, offered, found, todo, pending, rival
        )
        outcome = c.saturate_some(rules, state, 20_000)
        if outcome != c.PAUSED:
            _grow(tables[outcome])
        if progress:
            progress(int(used[c.HEAD]), int(used[c.TAIL]))
    return Saturation(tables[c.FACTS], contexts)


def _grow(table: Ints) -> None:
    if table.size * 5 // 4 > MAX_FACTS:
        raise InputError(f"The ontology has over {MAX_FACTS:,} consequences, the limit.")
    # In place, so that the old and the new table are never both in memory.
    table.resize((len(table) * 5 // 4 + 1024, *table.shape[1:]), refcheck=False)


@kernel
def _dependencies_first(rules: Rules, roots: Ints) -> Ints:
    """The roots and the fillers that they are stated to need, each after those that it needs."""
    count = len(rules.kept)
    wanted, step = np.zeros(count, np.bool_), np.zeros(count, np.int32)
    stack, order = np.empty(count, np.int32), np.empty(count, np.int32)
    done = 0
    for root in roots:
        wanted[root] = True
        stack[0], top = root, int(step[root] == 0)
        while top:
            concept = stack[top - 1]
            at = step[concept]
            step[concept] += 1
            told = rules.told.starts[concept + 1] - rules.told.starts[concept]
            parts = rules.conjuncts.starts[concept + 1] - rules.conjuncts.starts[concept]
            if at < parts:
                needed = rules.conjuncts.items[rules.conjuncts.starts[concept] + at]
            elif at < parts + told:
                needed = rules.told.items[rules.told.starts[concept] + at - parts]
            elif at == parts + told and rules.successor[concept] >= 0:
                needed = rules.successor[concept]
                wanted[needed] = True
            else:
                order[done] = concept
                done, top = done + 1, top - 1
                continue
            if step[needed] == 0:
                stack[top] = needed
                top += 1
    kept = 0
    for concept in order[:done]:
        order[kept] = concept
        kept += wanted[concept]
    return order[:kept]
