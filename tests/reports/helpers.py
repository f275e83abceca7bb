from webapp.services.annotation import sentence_views, undo


def undo_last_save(context, sentence_id):
    undo.undo_last_save(context, sentence_id, sentence_views.get_sentence_view(context, sentence_id).version)
