"""The corpus, curation, import and export services check the caller's role themselves."""

from pathlib import Path

import pytest

from webapp.domain.sentence_filter import ALL_SENTENCES
from webapp.domain.states import Role
from webapp.errors import ForbiddenError
from webapp.formats.common.read_context import ReadOptions
from webapp.formats.corpus_writer import WriteContext
from webapp.services.corpus import metadata
from webapp.services.curation import boilerplate, duplicates, samples
from webapp.services.import_export import exports, imports, uploads
from webapp.text.boilerplate_rules import BoilerplateRule

RULE = BoilerplateRule("line", "is", "พิมพ์")


def test_owner_services_reject_reviewer(add_member, subtests):
    reviewer = add_member("ฝน", Role.REVIEWER)
    for function, *arguments in [
        (metadata.preview_field_rules, []),
        (metadata.start_field_extraction, [], False),
        (boilerplate.get_overview,),
        (boilerplate.preview_rule, RULE),
        (boilerplate.add_rule, RULE),
        (boilerplate.undo_rule, 1),
        (boilerplate.start_boilerplate_job,),
        (samples.get_overview,),
        (samples.start_sampling, samples.SamplingPlan(10)),
        (samples.clear_sample,),
        (samples.restrict_queue_to_sample, True),
        (uploads.save_upload, []),
        (imports.save_pasted_text, "ฝนตก"),
        (imports.import_paths, [Path("a.txt")], ReadOptions()),
        (imports.preview_import, "key", ReadOptions()),
        (imports.start_import, "key", ReadOptions()),
        (imports.get_import_job, 1),
    ]:
        with subtests.test(function.__name__), pytest.raises(ForbiddenError):
            function(reviewer, *arguments)


def test_reviewer_services_reject_annotator(add_member, tmp_path, subtests):
    annotator = add_member("ฝน", Role.ANNOTATOR)
    export = exports.ExportRequest(annotator, ALL_SENTENCES, WriteContext())
    for function, *arguments in [
        (metadata.update_fields, annotator, 1, [], ""),
        (duplicates.get_duplicates_report, annotator),
        (exports.summarize_export, export),
        (exports.count_disputed, export),
        (exports.preview_export, export),
        (exports.stream_export, export),
        (exports.save_export, export, tmp_path / "corpus.jsonl", False),
    ]:
        with subtests.test(function.__name__), pytest.raises(ForbiddenError):
            function(*arguments)
