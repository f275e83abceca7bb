"""The part-of-speech corpus that Winnow's tagger is trained on."""

from itertools import islice

from webapp.db.queries import training_examples
from webapp.domain.records import Record
from webapp.domain.sentence_filter import SentenceFilter
from webapp.domain.states import SentenceStatus
from webapp.services.corpus import corpus
from webapp.services.projects.context import ProjectContext

MAX_TREEBANK_SENTENCES = 10_000


def load_treebank(context: ProjectContext, release: str = "") -> list[Record]:
    """Return the unfinished sentences that were imported with gold parts of speech."""
    unfinished = SentenceFilter((SentenceStatus.TODO, SentenceStatus.PARTIAL), release=release)
    if release:
        tagged = (record for record in corpus.iter_records(context, unfinished) if record.parts_of_speech)
        return list(islice(tagged, MAX_TREEBANK_SENTENCES))
    with context.read() as connection:
        return training_examples.list_pos_tagged_records(
            connection, context.project.id, unfinished, MAX_TREEBANK_SENTENCES
        )
