"""EMR2vec's score (Dhayne et al. 2021): how far a patient's vector reaches along a trial's."""

from typing import Any

import numpy as np

from medkin.reasoning.kernels import Floats


def projection(patients: Any, trials: Any) -> Floats:
    """patient · trial / (trial · trial) for sparse or dense rows. NaN for a trial with no terms."""
    lengths = np.asarray((trials * trials).sum(axis=1))
    dense = patients if isinstance(patients, np.ndarray) else patients.toarray()
    scores: Floats = (trials @ dense.T).T / np.where(lengths > 0, lengths, np.nan)
    return scores
