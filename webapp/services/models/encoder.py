"""The sources of a model's embeddings, for the encoder extra.

Commands and jobs run the transformer. The server only reads the cache, which a job fills ahead of the queue.
"""

from collections.abc import Sequence
from functools import lru_cache, partial

from webapp.errors import InvalidError
from webapp.learning.embeddings.cache import EmbeddingCache, get_cache_size_limit
from webapp.learning.embeddings.subwords import EncoderSpec, SentenceEmbeddings
from webapp.learning.embeddings.transformer import TransformerEncoder
from webapp.learning.model import EmbeddingSource, ProjectModel
from webapp.learning.windows import split_into_windows
from webapp.services.projects.context import ProjectContext

BATCH_SIZE = 200  # sentences encoded between two progress reports

_get_transformer = lru_cache(maxsize=1)(TransformerEncoder)


def load_transformer(spec: EncoderSpec) -> TransformerEncoder:
    transformer = _get_transformer(spec.name, use_pretrained=spec.is_tuned)
    if transformer.encoder_spec.fingerprint != spec.fingerprint:
        raise InvalidError(
            "The encoder %(name)s has changed since this model was trained with it. Retrain.", name=spec.name
        )
    return transformer


def get_embedding_cache(context: ProjectContext, spec: EncoderSpec) -> EmbeddingCache:
    # The prefix lets the deletion of a project find its files.
    return EmbeddingCache(context.workspace.ensure_subdirectory("vectors"), spec, prefix=f"{context.project.id}-")


def make_embedding_source(context: ProjectContext, spec: EncoderSpec) -> EmbeddingSource:
    """Return a source that reads the cache, and computes and caches the embeddings that it lacks."""
    cache, size_limit = get_embedding_cache(context, spec), get_cache_size_limit()

    def get_embeddings(texts: Sequence[str]) -> list[SentenceEmbeddings | None]:
        has_grown = cache.add_missing(texts, lambda missing: load_transformer(spec).encode(missing))
        embeddings = cache(texts)
        if has_grown:
            cache.evict_oldest(size_limit)
        return embeddings

    return get_embeddings


def add_encoder(context: ProjectContext, model: ProjectModel, name: str, *, use_pretrained: bool) -> None:
    """Add the transformer `name` to `model`. Without `use_pretrained`, its head is untrained."""
    spec = _get_transformer(name, use_pretrained=use_pretrained).encoder_spec
    model.add_encoder(spec, make_embedding_source(context, spec))


def use_uncached_embeddings(model: ProjectModel) -> None:
    """Make `model` run the transformer on every sentence and cache nothing, for a command."""
    model.connect_embeddings(lambda spec: load_transformer(spec).encode)


def precompute_embeddings(context: ProjectContext, model: ProjectModel, texts: Sequence[str]) -> None:
    """Encode `texts`, and make `model` compute what the cache lacks, so that a simulation needs no prefetch job."""
    model.connect_embeddings(partial(make_embedding_source, context))
    if model.encoder_spec:
        make_embedding_source(context, model.encoder_spec)(split_into_window_texts(texts))


def split_into_window_texts(texts: Sequence[str]) -> list[str]:
    return [text[start:end] for text in texts for start, end in split_into_windows(text)]
