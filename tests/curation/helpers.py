"""Rules, filters and actions that the curation tests share."""

from collections import defaultdict

from tests.sample_site import PREFIX
from webapp.domain.progress import ignore_progress
from webapp.domain.sentence_filter import ALL_SENTENCES, SentenceFilter
from webapp.services.annotation import queue, sentence_saves, sentence_views
from webapp.services.annotation.edits import AnnotationEdit
from webapp.services.corpus import corpus
from webapp.services.curation import samples
from webapp.text.boilerplate_rules import BoilerplateRule

INCLUDED = SentenceFilter(("todo", "partial", "done"))
SITE_PREFIX, PRINT = BoilerplateRule("prefix", "is", PREFIX), BoilerplateRule("line", "is", "พิมพ์")


def list_texts(context, selection=INCLUDED):
    return [record.text for record in corpus.iter_records(context, selection)]


def get_document_texts(context):
    actual = defaultdict(str)
    for record in corpus.iter_records(context, ALL_SENTENCES):
        actual[record.document] += record.before + record.text + record.after
    return actual


def save_spans(context, sentence_id, *spans, **options):
    view = sentence_views.get_sentence_view(context, sentence_id)
    sentence_saves.save_annotation(
        context, sentence_id, AnnotationEdit(view.version, list(spans), based_on=view.based_on, **options)
    )


def drain_queue(context, **fields):
    """Skip through the whole queue, and return the view of each sentence."""
    views = {}
    while (sentence_id := queue.lease_next_sentence(context.reload(), "document", fields)) not in (*views, None):
        views[sentence_id] = sentence_views.get_sentence_view(context, sentence_id)
        queue.skip_sentence(context, sentence_id)
    return list(views.values())


def draw_sample(context, **plan):
    sample = samples.run_sampling_job(context, plan, ignore_progress)
    return sample, {record.document for record in corpus.iter_records(context, SentenceFilter((), sampled=True))}
