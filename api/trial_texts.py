"""What the sentence encoder reads of trials and of patients. Patients' vectors are never stored."""

import logging
import re
from collections.abc import Sequence
from weakref import WeakKeyDictionary

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from medkin.kg.encoder import Encoder, stored_embeddings
from medkin.kg.generation import Generation, per_generation
from medkin.kg.meanings import terms
from medkin.kg.panels import Panel
from medkin.kg.trials import trials
from medkin.numeric.relevance import PatientTexts, TrialTexts
from medkin.reasoning.kernels import Floats, Lists, group

# Of a patient's notes, the latest first. Verdicts use all of them.
MAX_SENTENCES = 100
MAX_PAGES = 8
_PAGE = re.compile(r".{1,1200}(?:\s|$)", re.DOTALL)  # about as much as the encoder reads
_SENTENCE = re.compile(r"(?<=[.!?])\s+|\n\s*\n")

log = logging.getLogger("medkin")
_encoded: WeakKeyDictionary[Panel, tuple[Encoder, PatientTexts]] = WeakKeyDictionary()


@per_generation
def trial_texts(generation: Generation, model: Encoder) -> TrialTexts:
    conditions = pl.col("conditions").list.join(", ").replace("", None)
    title = pl.concat_str("title", conditions, separator=". ", ignore_nulls=True)
    body = pl.concat_str("summary", "criteria", separator=" ", ignore_nulls=True)
    whole = pl.concat_str(title, body, separator=". ").str.replace_all(r"\s+", " ").str.head(4000)
    views = trials(generation).records.select(
        whole=whole, conditions=pl.coalesce(conditions, title), title=title
    )
    vectors = stored_embeddings(generation.root, model, pl.concat(views.get_columns()))
    return TrialTexts(*np.split(vectors, len(TrialTexts._fields)))


@per_generation
def trial_topics(generation: Generation) -> csr_array:
    """Each trial's topics, weighted from 0 to 1 by how few trials name them."""
    loaded, used = trials(generation), terms(generation)
    topics = loaded.topics.select("trial", "key").unique()
    named = pl.concat(
        [topics, loaded.clauses.filter(operator="term").select("trial", "key")]
    ).unique()
    uses = np.bincount(used.number(named["key"]), minlength=len(used))
    columns = used.number(topics["key"])
    rarity = 1 - np.log(uses[columns]) / np.log(len(loaded) + 100)
    return csr_array(
        (rarity, (topics["trial"].to_numpy(), columns)), (len(loaded), len(used)), np.float32
    )


def patient_texts(panel: Panel, model: Encoder) -> PatientTexts:
    if panel not in _encoded or _encoded[panel][0] is not model:
        _encoded[panel] = model, _encode(panel, model)
    return _encoded[panel][1]


def _encode(panel: Panel, model: Encoder) -> PatientTexts:
    facts = panel.facts.filter(
        pl.col("value").is_null(), pl.col("kind") != "allergy", assertion="present"
    )
    labels = pl.Series([meaning.label for meaning in panel.meanings], dtype=pl.String)
    facts = facts.with_columns(text=labels.gather(facts["meaning"]))
    # A long list of drugs and old episodes would drown the present diseases.
    rank = (pl.col("kind") != "condition") + (pl.col("status") == "resolved").fill_null(False).cast(
        pl.Int8
    )
    coded = facts.filter(pl.col("quote").is_null()).filter(rank == rank.min().over("number"))
    noted = facts.filter(pl.col("quote").is_not_null()).group_by("number")
    listed = noted.agg(pl.col("text").unique(maintain_order=True).str.join(", "))
    notes = panel.notes.sort("date", descending=True, nulls_last=True, maintain_order=True)
    pages, sentences = [], []
    for number, text in notes.group_by("number").agg(pl.col("text").str.join("\n\n")).iter_rows():
        pages += [(number, page) for page in _PAGE.findall(text[: 1200 * MAX_PAGES])]
        said = [each for each in _SENTENCE.split(text) if len(each) > 15]
        sentences += [(number, each[:400]) for each in said[:MAX_SENTENCES]]

    schema = {"number": pl.Int32, "text": pl.String}
    parts = [
        coded.select(*schema),
        listed,
        *(pl.DataFrame(rows, schema, orient="row") for rows in (pages, sentences)),
    ]
    texts = pl.concat([part["text"] for part in parts]).unique().sort()
    vectors = _in_batches(model, texts.to_list())
    of_codes, of_list, of_pages, of_sentences = (
        (
            part["number"].to_numpy(),
            texts.search_sorted(part["text"], "left").to_numpy().astype(np.int32),
        )
        for part in parts
    )

    def lists(*pairs: tuple[np.ndarray, np.ndarray]) -> Lists:
        owners, items = map(np.concatenate, zip(*pairs, strict=True))
        return group(owners, items, len(panel))

    def mean(rows: Lists) -> Floats:
        shape = (len(panel), len(vectors))
        return _unit(
            csr_array((np.ones(len(rows.items), np.float32), rows.items, rows.starts), shape)
            @ vectors
        )

    by_codes = mean(lists(of_codes))
    record, findings = (_unit(by_codes + mean(lists(each))) for each in (of_pages, of_list))
    return PatientTexts(record, findings, vectors, lists(of_codes, of_sentences))


def _in_batches(model: Encoder, texts: Sequence[str], size: int = 4000) -> Floats:
    batches = []
    for done in range(0, max(len(texts), 1), size):
        if len(texts) > size:
            log.info("Encoding patients' texts: %s of %s done", f"{done:,}", f"{len(texts):,}")
        batches.append(model.encode(texts[done : done + size]))
    return np.vstack(batches)


def _unit(vectors: Floats) -> Floats:
    scaled: Floats = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)
    return scaled
