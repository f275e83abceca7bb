from tests.markup import save_markup
from tests.reports.helpers import undo_last_save
from webapp.domain.spans import Suggestion
from webapp.services.corpus import provenance

SUGGESTIONS = [Suggestion(0, 4, "P", 0.9)]


def count_provenance(context):
    with context.read() as connection:
        counts = provenance.count_mentions_by_provenance(connection, context.project.id)
    return {kind: count for kind, count in counts.items() if count}


def test_undone_save_gives_no_provenance(context, add_sentences):
    (sentence_id,) = add_sentences("มะลิไปน่าน")
    save_markup(context, sentence_id, "[มะลิ/P]", shown=[])
    undo_last_save(context, sentence_id)
    assert count_provenance(context) == {}
    save_markup(context, sentence_id, "[มะลิ/P]", shown=SUGGESTIONS)
    assert count_provenance(context) == {"accepted": 1}


def test_rejected_suggestion_that_is_marked_later_counts_as_typed(context, add_sentences):
    rejected_id, deferred_id = add_sentences("มะลิไปน่าน", "มะลิมาน่าน")
    for sentence_id, status in ((rejected_id, "done"), (deferred_id, "partial")):
        save_markup(context, sentence_id, "", shown=SUGGESTIONS, status=status)
    save_markup(context, rejected_id, "[มะลิ/P]")
    assert count_provenance(context) == {"typed": 1}
    save_markup(context, deferred_id, "[มะลิ/P]")
    assert count_provenance(context) == {"typed": 1, "accepted": 1}
