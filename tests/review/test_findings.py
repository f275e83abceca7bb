"""Annotation error detection, metonym candidates, and dismissals."""

import json

import pytest

from tests.markup import parse_markup, save_markup
from tests.sample_news import make_news
from webapp.domain.progress import ignore_progress
from webapp.domain.spans import Span
from webapp.errors import InvalidError
from webapp.learning import serialization
from webapp.learning.error_detection import annotation_errors, disagreement
from webapp.learning.error_detection.findings import Finding, select_top_findings
from webapp.services.annotation import sentence_views, split_join
from webapp.services.review import correction_undo, corrections, finding_reasons, findings
from webapp.services.review.corrections import Correction
from webapp.services.review.findings import FindingKind

INJECTED_ERRORS = [
    "[นางธารา ใจงาม/P]เดินทางไป[ระนอง/P]เมื่อวันที่ 90",
    "วันนี้สมาคมข้าวหอมประกาศว่าจะรับคนเพิ่ม 91 คน",
    "ฝนตกหนักที่[สตูลมา/L] 92 วันแล้ว",
]


def find_with_rules(*markups):
    results = annotation_errors.combine_evidence(
        lambda: enumerate(map(parse_markup, markups)), ["นาย", "ดร."], [], ignore_progress
    )
    return [(finding.sentence_id, finding.proposed, " ".join(map(str, finding.reasons))) for finding in results]


def test_rules_find_minority_type_in_same_context():
    usual, outlier, other_context = "ฝนตกหนักที่[น่าน/L]มานานแล้ว", "ฝนตกหนักที่[น่าน/O]มานานแล้ว", "[น่าน/LO]ประกาศ"
    assert find_with_rules(usual, usual + "นะ", outlier, other_context) == [
        (2, (Span(11, 15, "L"),), "In the same context, “น่าน” is L elsewhere (2×).")
    ]


def test_rules_find_title_outside_person_span():
    assert find_with_rules("พบนาย ดร.[เมฆ/P]", "พบ[นายฝน/P]") == [
        (0, (Span(2, 12, "P"),), "The title “นาย ดร.” is left outside the name.")
    ]


def test_rules_find_untagged_form_that_is_usually_tagged():
    mentions, common_words = ["ไป[ลำปาง/L]", "[ลำปาง/L]หนาว", "รักล\u0e4d\u0e32ปางมาก"], ["ไป[เลย/L]", "ดีเลย", "กินเลย"]
    assert find_with_rules(*mentions, *common_words) == [
        (2, (Span(3, 9, "L"),), "“ล\u0e4d\u0e32ปาง” is marked as a name 2 times in 3.")
    ]


def test_missed_metonym_ranks_below_type_disagreement():
    markups = ["[น่าน/LO]ชนะ", "ไป[ตาก/P]"]
    model_findings = [
        Finding(index, (span,), (span._replace(type="L"),), (), 10 - index)
        for index, [span] in enumerate(parse_markup(markup).spans for markup in markups)
    ]
    results = annotation_errors.combine_evidence(
        lambda: enumerate(map(parse_markup, markups)), [], model_findings, ignore_progress
    )
    assert [finding.sentence_id for finding in select_top_findings(results, 2)] == [1, 0]


def test_check_ranks_injected_errors_first_and_dismissal_survives_split(context, add_sentences, run_naam):
    sentence_ids = add_sentences(*make_news(), *map(parse_markup, INJECTED_ERRORS))[-3:]
    entries = json.loads(run_naam("check", "--no-starter", "--json").stdout)
    assert {entry["text"][entry["start"] : entry["end"]] for entry in entries[:3]} == {"ระนอง", "สมาคมข้าวหอม", "สตูลมา"}
    assert all("did not train on this sentence" in entry["reason"] for entry in entries[:3])

    findings.set_dismissed(context, FindingKind.MISTAKES, list_pending(context)[sentence_ids[0]], True)
    save_markup(context, sentence_ids[1], "วันนี้[สมาคมข้าวหอม/O]ประกาศว่าจะรับคนเพิ่ม 91 คน")
    assert set(list_pending(context)) & set(sentence_ids) == {sentence_ids[2]}

    _, (_, tail) = split_join.split_sentence(
        context, sentence_ids[0], sentence_views.get_sentence_view(context, sentence_ids[0]).version, 13
    )
    findings.run_mistakes_job(context, {"starter": False}, ignore_progress)
    assert set(list_pending(context)) & {tail, *sentence_ids} == {sentence_ids[2]}
    findings.clear_dismissals(context, FindingKind.MISTAKES)
    findings.run_mistakes_job(context, {"starter": False}, ignore_progress)
    assert list_pending(context)[tail].proposed == (Span(9, 14, "L"),)


def test_mistakes_job_requires_at_least_one_done_sentence(context, add_sentences):
    add_sentences("ไปน่าน")
    with pytest.raises(InvalidError, match="nothing to look through"):
        findings.run_mistakes_job(context, {"starter": True}, ignore_progress)
    add_sentences(parse_markup("[มะลิ/P]"), parse_markup(" "))
    assert findings.run_mistakes_job(context, {"starter": False}, ignore_progress) == {"found": 0, "more": False}


def test_metonymy_job_ranks_literal_organizations_and_locations(context, add_sentences):
    markups = ["[นางมะลิ/P]เดินทางไป[จังหวัดน่าน/L]", "[ไทย/L]ชนะ[ลาว/LO] 2-0 ในนัดชิงชนะเลิศ", "ฝนตกหนักใน[ภาคใต้/L]"]
    add_sentences(*map(parse_markup, markups), parse_markup("[ไทย/L]แพ้", "partial"))
    findings.run_metonymy_job(context, {}, ignore_progress)
    first, *rest = findings.list_pending_findings(context, FindingKind.METONYMY)
    assert (first.line.keyword, first.finding.proposed) == ("ไทย", (Span(0, 3, "LO"),))
    assert {pending.line.keyword for pending in rest} == {"จังหวัดน่าน", "ภาคใต้"}


def look_again(context):
    findings.find_mistakes(context, ignore_progress, use_pretrained=False)
    return list_pending(context)


def list_pending(context):
    """Return the pending likely mistakes by sentence id."""
    pending = findings.list_pending_findings(context, FindingKind.MISTAKES)
    return {entry.finding.sentence_id: entry.finding for entry in pending}


def correct(context, finding, *new_spans):
    return corrections.apply_corrections(context, [Correction(finding.sentence_id, finding.marked, new_spans)])


def add_province_sentences(add_sentences, *entity_types, province="น่าน"):
    """Add one sentence for each type, all with the same context. The empty type leaves the province unlabelled."""
    mentions = [f"[{province}/{entity_type}]" if entity_type else province for entity_type in entity_types]
    return add_sentences(
        *(parse_markup(f"ฝนตกหนักที่{mention}มานานแล้ว {index}") for index, mention in enumerate(mentions))
    )


@pytest.mark.parametrize("new_spans", [[Span(11, 15, "LO")], [Span(8, 15, "O")], []])
def test_finding_corrected_another_way_stays_settled_until_undone(context, add_sentences, new_spans):
    *_, outlier_id = add_province_sentences(add_sentences, "L", "L", "L", "O")
    change_id = correct(context, look_again(context)[outlier_id], *new_spans)
    assert [outlier_id in look_again(context) for _ in range(2)] == [False, False]
    assert findings.count_dismissed(context, FindingKind.MISTAKES) == 0
    correction_undo.undo_corrections(context, change_id)
    assert look_again(context)[outlier_id].proposed == (Span(11, 15, "L"),)


def test_correction_in_the_editor_stays_settled_after_a_split(context, add_sentences):
    *_, outlier_id = add_province_sentences(add_sentences, "L", "L", "L", "O")
    look_again(context)
    save_markup(context, outlier_id, "ฝนตกหนักที่[น่าน/LO]มานานแล้ว 3")
    split_join.split_sentence(context, outlier_id, sentence_views.get_sentence_view(context, outlier_id).version, 2)
    assert look_again(context) == {}


def test_edit_by_an_annotator_does_not_settle_a_finding(context, add_sentences, add_member):
    *_, outlier_id = add_province_sentences(add_sentences, "L", "L", "L", "O")
    look_again(context)
    save_markup(add_member("ฝน"), outlier_id, "ฝนตกหนักที่[น่าน/LO]มานานแล้ว 3")
    assert look_again(context)[outlier_id].marked == (Span(11, 15, "LO"),)


@pytest.mark.parametrize("other_type", ["O", ""])
def test_contradicting_sentences_are_one_finding_that_one_fix_resolves(context, add_sentences, other_type):
    add_province_sentences(add_sentences, "L", other_type)
    (finding,) = look_again(context).values()
    change_id = correct(context, finding, *finding.proposed)
    assert list_pending(context) == {}
    correction_undo.undo_corrections(context, change_id)
    assert list_pending(context).keys() == {finding.sentence_id}
    correct(context, finding, *finding.proposed)
    assert look_again(context) == {}


def test_keeping_one_contradicting_sentence_lists_the_other(context, add_sentences):
    sentence_ids = add_province_sentences(add_sentences, "L", "O")
    (finding,) = look_again(context).values()
    findings.set_dismissed(context, FindingKind.MISTAKES, finding, True)
    assert list_pending(context).keys() == set(sentence_ids) - {finding.sentence_id}


def test_reasons_count_the_current_annotations(context, add_sentences, monkeypatch):
    *_, first_id, second_id = add_province_sentences(add_sentences, "L", "L", "L", "", "")

    def get_reasons():
        return " ".join(map(str, list_pending(context)[second_id].reasons))

    finding = look_again(context)[first_id]
    assert "is L elsewhere (3×)" in get_reasons() and "3 times in 5" in get_reasons()
    correct(context, finding, *finding.proposed)
    assert "is L elsewhere (4×)" in get_reasons() and "4 times in 5" in get_reasons()
    monkeypatch.setattr(finding_reasons, "MAX_SENTENCES_PER_MENTION", 4)
    assert "Look again" in get_reasons() and "×" not in get_reasons()


def test_pretrained_model_checks_only_the_sentences_that_it_was_not_trained_on(monkeypatch):
    seen, unseen = (parse_markup(f"นายสมชาย ใจดี เดินทางไปจังหวัด{province}") for province in ("เชียงใหม่", "ลำปาง"))
    # No sentence of the real pretraining corpus can be a fixture.
    monkeypatch.setattr(serialization, "is_pretraining_sentence", seen.text.__eq__)
    results = disagreement.find_disagreements(
        lambda: enumerate([seen, unseen]), use_pretrained=True, progress=ignore_progress
    )
    assert {finding.sentence_id for finding in results} == {1}


def test_mistakes_page_remembers_the_pretrained_option(client, context, add_sentences):
    add_province_sentences(add_sentences, "L")
    assert 'name="starter" checked' in client.get("/projects/default/mistakes").text
    look_again(context)
    assert 'name="starter">' in client.get("/projects/default/mistakes").text
