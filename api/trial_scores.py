"""Scores for patients against trials, by each method."""

import logging
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from medkin import trial_signals as hybrid
from medkin.kg.arrays import open_array, save_arrays
from medkin.kg.encoder import encoder
from medkin.kg.folders import ensure
from medkin.kg.generation import Generation, per_generation
from medkin.kg.panels import Panel
from medkin.kg.term_vectors import bag, in_bag, patient_vectors, term_weights
from medkin.kg.trials import trials
from medkin.numeric import autoencoder
from medkin.numeric.projection import projection
from medkin.ontology.errors import InputError, one_of
from medkin.reasoning.kernels import Floats, Ints, Mask

METHODS = ("hybrid", "projection", "autoencoder")
ASSOCIATED_MORPHOLOGY = "SCTID:116676008"
_CELLS = 1 << 22

log = logging.getLogger("medkin")


@dataclass(frozen=True)
class Method:
    name: str = "hybrid"
    xi: float = 0.6
    attributes: Sequence[str] | None = None
    model: str | os.PathLike[str] | None = None

    def __post_init__(self) -> None:
        one_of("method", self.name, METHODS)
        if not 0 <= self.xi <= 1:
            raise InputError(f"xi is a similarity, from 0 to 1, not {self.xi}.")


class Scorer(NamedTuple):
    """In two halves, so that another machine can score blocks of patients."""

    block: Callable[[slice], Any]  # all that the method needs of some rows of the panel
    score: Callable[[Any], Floats]  # it holds the trials, and no patient


def scores(
    generation: Generation, panel: Panel, chosen: Ints, method: Method
) -> Iterator[tuple[int, Floats]]:
    """Blocks of the panel's patients against the `chosen` trials, each with its first row."""
    block, score = scorer(generation, panel, chosen, method)
    for rows in block_rows(generation, panel, chosen, method):
        yield rows.start, score(block(rows))


def scorer(generation: Generation, panel: Panel, chosen: Ints, method: Method) -> Scorer:
    return (_hybrid if method.name == "hybrid" else _projected)(generation, panel, chosen, method)


def block_rows(
    generation: Generation, panel: Panel, chosen: Ints, method: Method
) -> Iterator[slice]:
    width = len(chosen) + (0 if method.name == "hybrid" else len(bag(generation).concepts))
    size = 1 + _CELLS // (width + 1)
    for step, first in enumerate(range(0, len(panel), size), 1):
        if step % 10 == 0:
            log.info("Matching: %s of %s patients done", f"{first:,}", f"{len(panel):,}")
        yield slice(first, min(first + size, len(panel)))


def without_findings(panel: Panel) -> Mask:
    """The patients with nothing to score: no note, and no fact but results and denials."""
    said = panel.facts.filter(panel.facts["value"].is_null(), assertion="present")["number"]
    return ~np.isin(
        np.arange(len(panel)), np.append(said.to_numpy(), panel.notes["number"].to_numpy())
    )


def signals(
    generation: Generation, panel: Panel, chosen: Ints, method: Method
) -> Callable[[slice], tuple[list[Floats], Mask]]:
    """For some rows of the panel: the hybrid method's signals, and which pairs are ineligible."""
    theirs, block = hybrid.sides(generation, panel, chosen, encoder(method.model))
    return lambda rows: hybrid.signals(theirs, block(rows))


def _hybrid(generation: Generation, panel: Panel, chosen: Ints, method: Method) -> Scorer:
    theirs, block = hybrid.sides(generation, panel, chosen, encoder(method.model))
    return Scorer(block, partial(hybrid.score, theirs))


def bag_vectors(generation: Generation, panel: Panel, method: Method) -> csr_array:
    from medkin.ontology.identifiers import to_curie

    named = [ASSOCIATED_MORPHOLOGY] if method.attributes is None else method.attributes
    weights = term_weights(generation, panel, method.xi, [to_curie(each) or each for each in named])
    return patient_vectors(panel, in_bag(generation, weights))


def _projected(generation: Generation, panel: Panel, chosen: Ints, method: Method) -> Scorer:
    patients, theirs = bag_vectors(generation, panel, method), bag(generation).trials[chosen]
    if method.name == "projection":
        return Scorer(patients.__getitem__, partial(projection, trials=theirs))
    weights = _autoencoder(generation)
    reduced = autoencoder.encode(theirs, weights)
    return Scorer(patients.__getitem__, partial(_encoded_projection, weights, reduced))


def _encoded_projection(weights: Floats, theirs: Floats, patients: csr_array) -> Floats:
    return projection(autoencoder.encode(patients, weights), theirs)


@per_generation
def _autoencoder(generation: Generation) -> Floats:
    """Trained on the trials alone, so that no patient's score depends on another patient."""

    def report(step: int, loss: float) -> None:
        if step % 40 == 1:
            log.info("Training the autoencoder, once: step %s of %s", step, autoencoder.STEPS)

    def write(folder: Path) -> None:
        save_arrays(folder, encoder=autoencoder.train(bag(generation).trials, progress=report)[0])

    weights: Floats = open_array(
        ensure(trials(generation).folder / "autoencoder", write), "encoder"
    )
    return weights
