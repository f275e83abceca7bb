"""The model interface. Services, commands and views know nothing else of the CRF or of Winnow."""

from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

from webapp.domain.progress import ProgressCallback, ignore_progress
from webapp.domain.records import Record
from webapp.domain.spans import Range, Span, Suggestion
from webapp.learning import checkpoint, serialization
from webapp.learning.crf import head_training, training
from webapp.learning.crf.embedding_head import EmbeddingHead, EmbeddingSource
from webapp.learning.crf.explanation import Explanation, explain_prediction
from webapp.learning.crf.gazetteer_matcher import (
    PINNED_LIST_PREFIX,
    REMOVED_LIST_PREFIX,
    GazetteerMatcher,
    find_common_entries,
)
from webapp.learning.crf.online_learning import ExampleChange, OnlineLearner
from webapp.learning.crf.tagger import MAX_MODEL_TYPES, CrfTagger, hash_sentence, shift_suggestion
from webapp.learning.crf.training import EPOCH_COUNT, SHARD_SIZE, create_no_training_data_error
from webapp.learning.crf.uncertainty import compute_utilities
from webapp.learning.embeddings.cache import EmbeddingCache
from webapp.learning.embeddings.subwords import EncoderSpec
from webapp.learning.examples import TrainingExample
from webapp.text import abbreviations
from webapp.text.gazetteers import Gazetteers
from webapp.text.segmentation.pieces import hash_phrases

if TYPE_CHECKING:
    from webapp.learning.winnow.engine import WinnowEngine

__all__ = [
    "EPOCH_COUNT",
    "MAX_MODEL_TYPES",
    "SHARD_SIZE",
    "EmbeddingSource",
    "EngineName",
    "ExampleChange",
    "Explanation",
    "ProjectModel",
    "SentenceAnalysis",
    "SpanAnalysis",
    "create_no_training_data_error",
    "find_common_entries",
]

EngineName = Literal["crf", "winnow"]
MAX_WINNOW_TEXT_LENGTH = 5000  # characters; the CRF analyses a longer sentence, since Winnow would block other users
SPAN_CONTEXT_LENGTH = 600  # characters on either side of a span; nothing further away changes its analysis
_WINNOW_MEMBER = "winnow"


class SentenceAnalysis(NamedTuple):
    words: list[Range]
    suggestions: list[Suggestion]
    abbreviations: list[Range]
    hints: list[Range]  # Winnow's candidates that it did not suggest


class SpanAnalysis(NamedTuple):
    likeliest_type: str | None = None
    explanations: Sequence[Explanation] = ()
    alternatives: Sequence[Suggestion] = ()  # spans with other boundaries, most probable first


class ProjectModel:
    """A CRF, which segments, learns online and scores uncertainty, and optionally Winnow, which then predicts.

    Not thread-safe. `ProjectModel()` is untrained.
    """

    def __init__(self, tagger: CrfTagger | None = None, winnow: WinnowEngine | None = None) -> None:
        self._tagger, self._winnow = tagger or CrfTagger(), winnow
        self._learner = OnlineLearner(self._tagger)

    # Serialisation

    @classmethod
    def load(cls, source: Path | bytes) -> ProjectModel:
        """Load a model from `source`: a model file's path or content."""
        return cls(serialization.load_tagger(source), _load_winnow(source))

    @classmethod
    def load_pretrained(cls) -> ProjectModel:
        return cls(serialization.load_pretrained_tagger())

    @classmethod
    def load_checkpoint(
        cls,
        path: Path,
        key: checkpoint.CheckpointKey,
        base_source: Path | bytes,
        get_embedding_source: Callable[[EncoderSpec], EmbeddingSource],
    ) -> ProjectModel | None:
        """Load the checkpoint of the model file `base_source` from `path`, or return None if it has another `key`."""
        if not (saved := checkpoint.load_learner(path, key)):
            return None
        learner, recent_changes = saved
        model = cls(learner.tagger, _load_winnow(base_source))
        model._learner = learner
        model.connect_embeddings(get_embedding_source)
        for change in recent_changes:
            model.update(change)
        return model

    def save_checkpoint(self, path: Path, key: checkpoint.CheckpointKey) -> None:
        """Write the exact state of online learning to `path`."""
        checkpoint.save_learner(self._learner, path, key)

    def to_bytes(self, *, exact: bool = False) -> bytes:
        """Serialise to a model file. Unless `exact` is set, the CRF's weights are quantised."""
        extras = {_WINNOW_MEMBER: self._winnow.to_bytes()} if self._winnow else {}
        serialization.save_tagger(self._tagger, file := BytesIO(), exact=exact, extras=extras)
        return file.getvalue()

    # Configuration

    @property
    def engine(self) -> EngineName:
        return "winnow" if self._winnow else "crf"

    @property
    def encoder_spec(self) -> EncoderSpec | None:
        return head.encoder_spec if (head := self._tagger.embedding_head) else None

    @property
    def embedding_cache(self) -> EmbeddingCache | None:
        """The source of embeddings, if it is a cache that something else must fill."""
        head = self._tagger.embedding_head
        return head.source if head and isinstance(head.source, EmbeddingCache) else None

    def add_encoder(self, spec: EncoderSpec, source: EmbeddingSource) -> None:
        self._tagger.embedding_head = EmbeddingHead.create_initial(spec, source)

    def connect_embeddings(self, get_source: Callable[[EncoderSpec], EmbeddingSource]) -> None:
        """Take embeddings from `get_source(encoder_spec)`. Does nothing if the model has no encoder."""
        if head := self._tagger.embedding_head:
            self._tagger.embedding_head = head.with_source(get_source(head.encoder_spec))

    def set_gazetteers(self, added: Gazetteers, removed: Gazetteers, pinned_entities: Mapping[str, str]) -> None:
        """Apply a project's `added` and `removed` entries, and `pinned_entities`, which maps text to type."""
        removed_lists = {REMOVED_LIST_PREFIX + kind: entries for kind, entries in removed.items()}
        pinned_lists = {
            PINNED_LIST_PREFIX + entity_type: frozenset(
                text for text, pinned_type in pinned_entities.items() if pinned_type == entity_type
            )
            for entity_type in set(pinned_entities.values())
        }
        self._tagger.gazetteer_matcher = GazetteerMatcher({**added, **removed_lists, **pinned_lists})

    @property
    def has_gazetteers(self) -> bool:
        return bool(self._tagger.gazetteer_matcher)

    def find_overridden_entries(self, entries: Sequence[str]) -> set[str]:
        """Return those of the added or pinned `entries` that an annotator has corrected to another label."""
        matcher, memory = self._tagger.gazetteer_matcher, self._tagger.memory
        return {
            entry
            for entry, phrase_hash in zip(entries, hash_phrases(entries).tolist(), strict=True)
            if phrase_hash in matcher.list_name_by_hash and matcher.is_overridden(phrase_hash, memory)
        }

    def copy_gazetteer_corrections(self, source: ProjectModel) -> None:
        """Copy from `source` the corrections that override this model's gazetteer edits and pinned entities."""
        self._tagger.memory.copy_corrections(source._tagger.memory, self._tagger.gazetteer_matcher, self._tagger.types)

    def find_omitted_types(self, types: Sequence[str]) -> list[str]:
        """Return those of `types` that the model lacks, if together they exceed `MAX_MODEL_TYPES`."""
        if self._winnow or len({*types, *self._tagger.types}) <= MAX_MODEL_TYPES:
            return []
        return [entity_type for entity_type in types if entity_type not in self._tagger.types]

    def without_winnow(self) -> ProjectModel:
        """Return a model that predicts with this model's CRF, which the two share."""
        return ProjectModel(self._tagger)

    # Inference

    def predict(self, texts: Sequence[str]) -> list[list[Suggestion]]:
        """Return the entities of each of `texts`, sorted and never overlapping."""
        if self._winnow:
            return list(map(self._tagger.apply_gazetteers, texts, self._winnow.predict(texts), strict=True))
        return self._tagger.predict(texts)

    def segment_words(self, texts: Sequence[str]) -> list[list[Range]]:
        return self._tagger.segment_words(texts)

    def find_abbreviations(self, text: str, words: list[Range]) -> list[Range]:
        return abbreviations.find_abbreviations(text, words, self._tagger.abbreviations)

    def analyse_sentence(self, text: str) -> SentenceAnalysis:
        """Segment `text` and predict its entities and abbreviations, in one pass."""
        hints: list[Range] = []
        if self._winnow and len(text) <= MAX_WINNOW_TEXT_LENGTH:
            analysis = self._winnow.analyse(text)
            words, hints = self.segment_words([text])[0], analysis.hints
            suggestions = self._tagger.apply_gazetteers(text, analysis.suggestions)
        else:
            words, suggestions = self._tagger.segment_and_predict(text)
        return SentenceAnalysis(words, suggestions, self.find_abbreviations(text, words), hints)

    def analyse_span(
        self, text: str, span_range: Range, entity_type: str | None, allowed_types: Container[str]
    ) -> SpanAnalysis:
        """Classify `span_range`, explain `entity_type` (by default the likeliest type), and find alternatives."""
        start, end = span_range
        if end - start > SPAN_CONTEXT_LENGTH:
            return SpanAnalysis()
        offset = max(0, start - SPAN_CONTEXT_LENGTH)
        text, start, end = text[offset : end + SPAN_CONTEXT_LENGTH], start - offset, end - offset
        prediction = self._tagger.run_inference([text], use_cache=True)
        probabilities = prediction.compute_type_probabilities(0, start, end)
        likeliest_type = max((key for key in probabilities if key in allowed_types), key=probabilities.__getitem__)
        if self._winnow:
            explanations, alternatives = [], self._winnow.find_alternatives(text, (start, end))
        else:
            explanations = explain_prediction(self._tagger, prediction, Span(start, end, entity_type or likeliest_type))
            alternatives = prediction.find_alternative_spans(0, (start, end))
        return SpanAnalysis(
            likeliest_type,
            explanations,
            [shift_suggestion(span, offset) for span in alternatives if span.type in allowed_types],
        )

    def score_uncertainty(self, texts: Mapping[int, str], *, use_cache: bool = False) -> dict[int, float]:
        """Return the utility of annotating each of `texts`, by id. Set `use_cache` if they will be predicted soon."""
        if cache := self.embedding_cache:
            # Sentences with no cached embeddings would look more uncertain, and would always be chosen.
            texts = {sentence_id: text for sentence_id, text in texts.items() if cache.contains(text)}
        if not texts:
            return {}
        return dict(zip(texts, compute_utilities(self._tagger, list(texts.values()), use_cache=use_cache), strict=True))

    def was_trained_on(self, texts: Iterable[str]) -> list[bool]:
        return list(self._tagger.was_trained_on(texts).tolist())

    # Online learning

    def set_replay_buffer(self, examples: Iterable[tuple[int, TrainingExample | None]]) -> None:
        """Restart online learning with `examples`, (sentence id, example) pairs that updates will rehearse."""
        self._learner = OnlineLearner(self._tagger, examples)

    def update(self, change: ExampleChange) -> None:
        """Learn one saved `change`. A change to a recently learned sentence first undoes its earlier update."""
        self._learner.apply_change(change)

    def prepare_update(self) -> None:
        """Cache what the next `update` needs whatever its change is. Predictions are not affected."""
        self._learner.prefetch_features()

    # Batch training

    def train(
        self,
        examples: Sequence[TrainingExample],
        replay_examples: Sequence[TrainingExample] = (),
        *,
        epoch_count: int = EPOCH_COUNT,
        is_first_batch: bool = False,
        progress: ProgressCallback = ignore_progress,
    ) -> None:
        """Train the CRF on `examples`, mixed with `replay_examples`, on which it has been trained before."""
        training.update_tagger(
            self._tagger,
            examples,
            replay_examples,
            epoch_count=epoch_count,
            with_crfsuite=is_first_batch,
            progress=progress,
        )

    def train_embedding_head(self, examples: Sequence[TrainingExample], progress: ProgressCallback) -> None:
        """Train the classifier over the encoder's embeddings. Call it after `train`."""
        head_training.train_embedding_head(self._tagger, examples, progress)

    def train_winnow(
        self, records: Sequence[Record], gazetteers: Gazetteers, treebank: Sequence[Record], progress: ProgressCallback
    ) -> None:
        """Train Winnow from scratch on `records`, and predict with it. `treebank` has gold parts of speech."""
        from webapp.learning.winnow.engine import WinnowEngine  # slow to import, and most projects never use it

        self._winnow = None  # so that two are never in memory
        self._winnow = WinnowEngine.train(records, gazetteers=gazetteers, treebank=treebank, progress=progress)

    def mark_trained_on(self, texts: Iterable[str]) -> None:
        """Make `was_trained_on` true for `texts`, which only Winnow has learned."""
        self._tagger.training_hashes.extend(map(hash_sentence, texts))


def _load_winnow(source: Path | bytes) -> WinnowEngine | None:
    if (content := serialization.read_extra_member(source, _WINNOW_MEMBER)) is None:
        return None
    from webapp.learning.winnow.engine import WinnowEngine

    return WinnowEngine.from_bytes(content)
