"""A sentence encoder on onnxruntime, and the trials' embeddings, each computed once."""

import hashlib
import logging
import os
import time
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from pathlib import Path

import numpy as np
import polars as pl

from medkin.kg.folders import ensure, fingerprint
from medkin.kg.vocabularies import number_in
from medkin.ontology.errors import InputError
from medkin.reasoning.kernels import Floats, in_blocks

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
MAX_TOKENS = 256
# The eight-bit weights take half the time.
_WEIGHTS = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")
_WAYS_ON = (
    "Name a folder that holds tokenizer.json and model.onnx with --model or $MEDKIN_MODEL, "
    "or use --method projection, which needs no model."
)
_BATCH = 1000

log = logging.getLogger("medkin")


class Encoder:
    """Unit vectors: the mean of the last layer over a text's first `MAX_TOKENS` tokens."""

    def __init__(self, weights: Path, tokenizer: Path) -> None:
        import onnxruntime
        from tokenizers import Tokenizer, Truncation

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 3
        self._session = onnxruntime.InferenceSession(weights, options, ["CPUExecutionProvider"])
        self._inputs = {each.name for each in self._session.get_inputs()}
        words = Tokenizer.from_file(str(tokenizer))
        words.padding, words.truncation = None, Truncation(MAX_TOKENS)
        self._tokenizer = words.compile()
        with weights.open("rb") as file:
            self.name = hashlib.file_digest(file, "sha256").hexdigest()[:24]
        self.width = len(self._encode("a"))

    def encode(self, texts: Sequence[str]) -> Floats:
        # One at a time: eight-bit layers scale by the whole batch, which would change a vector.
        blocks = in_blocks(
            lambda i, j: [self._encode(text) for text in texts[i:j]],
            len(texts),
            1 + len(texts) // 64,
        )
        return np.array([row for block in blocks for row in block], np.float32).reshape(
            -1, self.width
        )

    def _encode(self, text: str) -> Floats:
        ids = np.array([self._tokenizer.encode(text[: 40 * MAX_TOKENS]).ids], np.int64)
        given = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
        }
        mean: Floats = self._session.run(None, {name: given[name] for name in self._inputs})[0][
            0
        ].mean(axis=0)
        return mean / np.linalg.norm(mean)


def encoder(model: str | os.PathLike[str] | None = None) -> Encoder:
    """From a folder or a name on Hugging Face: `model`, else $MEDKIN_MODEL, else the default."""
    return _open(os.fspath(model or os.environ.get("MEDKIN_MODEL") or DEFAULT_MODEL))


@cache
def _open(model: str) -> Encoder:
    failure = "it lacks tokenizer.json or ONNX weights"
    try:
        for find in _finders(model):
            if (tokenizer := find("tokenizer.json")) and (
                weights := next(filter(None, map(find, _WEIGHTS)), None)
            ):
                return Encoder(weights, tokenizer)
    except Exception as error:  # the hub's, the tokenizer's and the runtime's have no common class
        failure = str(error).partition("\n")[0][:200].rstrip(".")
    raise InputError(f"The sentence encoder {model!r} is not available: {failure}. {_WAYS_ON}")


def _finders(model: str) -> Iterator[Callable[[str], Path | None]]:
    """Places for a model's files. The network is last, and is told nothing but the model's name."""
    folder = Path(model).expanduser()
    if folder.is_dir():
        yield lambda name: folder / name if (folder / name).is_file() else None
        return
    if folder.is_absolute() or model.startswith(".") or model.count("/") != 1:
        raise InputError("there is no such folder")
    from huggingface_hub import errors, hf_hub_download, try_to_load_from_cache

    def download(name: str) -> Path | None:
        try:
            return Path(hf_hub_download(model, name))
        except errors.RemoteEntryNotFoundError:
            return None

    yield (
        lambda name: (
            Path(path) if isinstance(path := try_to_load_from_cache(model, name), str) else None
        )
    )
    log.info("Downloading the sentence encoder %s from Hugging Face, once", model)
    yield download


def _save(batch: pl.DataFrame, folder: Path) -> None:
    batch.write_ipc(folder / "vectors.arrow")


def stored_embeddings(root: Path, model: Encoder, texts: pl.Series) -> Floats:
    """Embeddings of trials' texts. New ones are saved batch by batch, so a stopped run resumes."""
    home = root / "embeddings" / model.name
    digests = pl.Series(
        [hashlib.sha1(text.encode()).hexdigest() for text in texts], dtype=pl.String
    )
    vectors = np.empty((len(texts), model.width), np.float32)
    missing = np.ones(len(texts), bool)

    def take(saved: pl.DataFrame) -> None:
        rows = number_in(saved["digest"], digests)
        vectors[rows >= 0] = saved["vector"].to_numpy()[rows[rows >= 0]]
        missing[rows >= 0] = False

    for path in sorted(home.glob("[!.]*/vectors.arrow")):
        take(pl.read_ipc(path))
    wanted = (
        pl.DataFrame({"digest": digests, "text": texts})
        .filter(missing)
        .unique("digest", maintain_order=True)
    )
    began = time.monotonic()
    for done in range(0, wanted.height, _BATCH):
        left = (
            f", {(time.monotonic() - began) * (wanted.height / done - 1):,.0f} s left"
            if done
            else ""
        )
        log.info(
            "Encoding trials, once: %s of %s texts done%s", f"{done:,}", f"{wanted.height:,}", left
        )
        batch = wanted[done : done + _BATCH]
        batch = batch.select("digest", vector=model.encode(batch["text"].to_list()))
        home.mkdir(parents=True, exist_ok=True)
        ensure(
            home / fingerprint(batch["digest"].to_list()),
            partial(_save, batch),
        )
        take(batch)
    return vectors
