"""The saturation kernel: everything that follows for one concept, its context, at a time.

A context's facts are concepts and links. Link `len(rules.kept) + i` says that there is a successor
by `links[i, ROLE]` in the context `links[i, TARGET]`. What a link implies is worked out once and
shared by all contexts that have it. A context is settled when all that it links to are; a settled
superclass's facts are copied, not derived again. Contexts on cycles are revisited until they stop
growing.
"""

from typing import NamedTuple

from medkin.reasoning.el.rules import Rules
from medkin.reasoning.kernels import Ints, bare

START, SIZE, STATE, FIRST_LINK, FIRST_WAITER = range(5)  # columns of `contexts`
ROLE, TARGET, NEXT_LINK, SEEN_SIZE = range(2, 6)  # of `links`, after START and SIZE
UNSEEN, QUEUED, OPEN, SETTLED = range(4)
FACTS, LINKS, WAITERS, HEAD, TAIL, TICK = range(6)  # places in `used`
PAUSED = 3  # other outcomes name the table that is full


class State(NamedTuple):
    facts: Ints  # the lists of contexts and of links
    links: Ints  # row 0 is unused, so that 0 ends a list
    waiters: Ints  # rows of a context to revisit and the next row
    contexts: Ints
    queue: Ints  # a ring
    used: Ints
    # Scratch, with one place for each fact:
    mark: Ints  # the tick of the visit that last derived it
    offered: Ints  # the tick of the link that last implied it
    found: Ints
    todo: Ints
    pending: Ints  # conjunctions whose rarest part is there
    rival: Ints  # of each disjointness: the tick of the visit that last met a member


@bare
def saturate_some(rules: Rules, state: State, visits: int) -> int:
    """Visit queued contexts. When a table is full, stop so that the visit can be made again."""
    used, queue = state.used, state.queue
    for _ in range(visits):
        if used[HEAD] == used[TAIL]:
            break
        outcome = _visit(rules, state, queue[used[HEAD] % len(queue)])
        if outcome != PAUSED:
            return outcome
        used[HEAD] += 1
    return PAUSED


@bare
def _visit(rules: Rules, state: State, context: int) -> int:
    facts, links, contexts, used = state.facts, state.links, state.contexts, state.used
    mark, found, todo, pending = state.mark, state.found, state.todo, state.pending
    concepts = len(rules.kept)
    used[TICK] += 1
    tick = used[TICK]

    # `todo` holds ~fact for one that was put together, and so need not be taken apart.
    size = top = waiting = 0
    known = contexts[context, SIZE]
    for at in range(contexts[context, START], contexts[context, START] + known):
        mark[facts[at]], found[size] = tick, facts[at]
        size += 1
        if facts[at] >= concepts:
            todo[top] = facts[at]
            top += 1
    if known == 0:
        top = _push(mark, tick, todo, top, context)
        top = _push(mark, tick, todo, top, rules.top)
    revisited, watched, settled = top if known else 0, 0, True

    while top:
        while top:
            top -= 1
            fact = todo[top] if todo[top] >= 0 else ~todo[top]
            whole = todo[top] >= 0
            if top < revisited:
                revisited = top
            elif fact >= concepts or rules.kept[fact]:
                found[size] = fact
                size += 1
            if fact >= concepts:
                link = fact - concepts
                target = links[link, TARGET]
                settled &= contexts[target, STATE] == SETTLED
                if links[link, SEEN_SIZE] != contexts[target, SIZE]:
                    outcome = _refresh(rules, state, link)
                    if outcome != PAUSED:
                        return outcome
                for at in range(links[link, START], links[link, START] + links[link, SIZE]):
                    top = _push(mark, tick, todo, top, ~facts[at])
            elif contexts[fact, STATE] == SETTLED:
                start = contexts[fact, START]
                for at in range(start, start + contexts[fact, SIZE]):
                    if mark[facts[at]] != tick:
                        mark[facts[at]], found[size] = tick, facts[at]
                        size += 1
            else:
                for at in range(rules.told.starts[fact], rules.told.starts[fact + 1]):
                    top = _push(mark, tick, todo, top, rules.told.items[at])
                if whole and rules.role[fact] >= 0:
                    target = rules.successor[fact] if rules.successor[fact] >= 0 else context
                    link = _link(state, rules.role[fact], target)
                    if link == 0:
                        return LINKS
                    top = _push(mark, tick, todo, top, concepts + link)
                elif whole:
                    for at in range(rules.conjuncts.starts[fact], rules.conjuncts.starts[fact + 1]):
                        top = _push(mark, tick, todo, top, rules.conjuncts.items[at])

        for fact in found[watched:size]:
            if fact < concepts:
                for at in range(rules.watched.starts[fact], rules.watched.starts[fact + 1]):
                    watch = rules.watched.items[at]
                    if watch >= 0:
                        pending[waiting] = watch
                        waiting += mark[watch] != tick
                    elif state.rival[~watch] == tick:
                        top = _push(mark, tick, todo, top, rules.bottom)
                    else:
                        state.rival[~watch] = tick
        watched, unmet = size, 0
        for conjunction in pending[:waiting]:
            at, end = rules.conjuncts.starts[conjunction], rules.conjuncts.starts[conjunction + 1]
            while at < end and mark[rules.conjuncts.items[at]] == tick:
                at += 1
            if at == end:
                top = _push(mark, tick, todo, top, ~conjunction)
            else:
                pending[unmet] = conjunction
                unmet += 1
        waiting = unmet
    return _store(state, context, size, settled)


@bare
def _push(mark: Ints, tick: int, todo: Ints, top: int, entry: int) -> int:
    fact = entry if entry >= 0 else ~entry
    if mark[fact] == tick:
        return top
    mark[fact], todo[top] = tick, entry
    return top + 1


@bare
def _link(state: State, role: int, target: int) -> int:
    """The link's number, or 0 if there is no room for it."""
    links = state.links
    link: int = state.contexts[target, FIRST_LINK]
    while link and links[link, ROLE] != role:
        link = links[link, NEXT_LINK]
    if link == 0 and state.used[LINKS] < len(links):
        link = state.used[LINKS]
        state.used[LINKS] += 1
        links[link, ROLE], links[link, TARGET] = role, target
        links[link, NEXT_LINK] = state.contexts[target, FIRST_LINK]
        state.contexts[target, FIRST_LINK] = link
    return link


@bare
def _refresh(rules: Rules, state: State, link: int) -> int:
    """List what a link implies, given what is now known of its target."""
    facts, links, used = state.facts, state.links, state.used
    concepts, role, target = len(rules.kept), links[link, ROLE], links[link, TARGET]
    end = used[FACTS]
    if end + len(state.mark) > len(facts):
        return FACTS
    used[TICK] += 1
    start = state.contexts[target, START]
    for fact in facts[start : start + state.contexts[target, SIZE]]:
        if fact == rules.bottom:
            facts[end] = fact
            end += 1
        elif fact < concepts:
            for at in range(rules.restrictions.starts[fact], rules.restrictions.starts[fact + 1]):
                facts[end] = rules.restrictions.items[at]
                end += rules.implies[role, rules.tested_role[at]]
        else:
            for at in range(rules.chains_from.starts[role], rules.chains_from.starts[role + 1]):
                chain, onward = rules.chains_from.items[at], fact - concepts
                if rules.implies[links[onward, ROLE], rules.chains[chain, 1]]:
                    composed = _link(state, rules.chains[chain, 2], links[onward, TARGET])
                    if composed == 0:
                        return LINKS
                    end = _push(state.offered, used[TICK], facts, end, concepts + composed)
    links[link, START], links[link, SIZE] = used[FACTS], end - used[FACTS]
    links[link, SEEN_SIZE], used[FACTS] = state.contexts[target, SIZE], end
    return PAUSED


@bare
def _store(state: State, context: int, size: int, settled: bool) -> int:
    contexts, waiters, used = state.contexts, state.waiters, state.used
    concepts, known = len(contexts), contexts[context, SIZE]
    if used[FACTS] + size > len(state.facts):
        return FACTS
    if not settled and used[WAITERS] + size > len(waiters):
        return WAITERS
    contexts[context, STATE] = SETTLED if settled else OPEN
    if size == known:
        return PAUSED
    for at in range(size):
        state.facts[used[FACTS] + at] = state.found[at]
    contexts[context, START], contexts[context, SIZE] = used[FACTS], size
    used[FACTS] += size
    for fact in state.found[known : known if settled else size]:
        if fact >= concepts:
            target = state.links[fact - concepts, TARGET]
            if contexts[target, STATE] != SETTLED:
                waiters[used[WAITERS], 0] = context
                waiters[used[WAITERS], 1] = contexts[target, FIRST_WAITER]
                contexts[target, FIRST_WAITER] = used[WAITERS]
                used[WAITERS] += 1
            if contexts[target, STATE] == UNSEEN:
                _enqueue(state, target)
    waiter = contexts[context, FIRST_WAITER]
    while waiter:
        if contexts[waiters[waiter, 0], STATE] == OPEN:
            _enqueue(state, waiters[waiter, 0])
        waiter = waiters[waiter, 1]
    return PAUSED


@bare
def _enqueue(state: State, context: int) -> None:
    state.contexts[context, STATE] = QUEUED
    state.queue[state.used[TAIL] % len(state.queue)] = context
    state.used[TAIL] += 1
