"""Checks on every page in the route table, against a fully populated project."""

import re
from collections import deque
from dataclasses import asdict
from urllib.parse import urljoin, urlsplit

import lxml.html
import pytest

from tests.browser.page_objects import Editor, find_accessibility_violations
from tests.routes import list_routes
from tests.sample_news import make_news, make_record
from webapp.db.queries import projects as project_queries
from webapp.domain.progress import ignore_progress
from webapp.domain.records import Record
from webapp.domain.spans import Span
from webapp.services.annotation import assignments, sentence_saves, sentence_views
from webapp.services.annotation.edits import AnnotationEdit
from webapp.services.curation import samples
from webapp.services.experiments import experiments
from webapp.services.import_export import imports
from webapp.services.jobs import jobs
from webapp.services.models import model_training
from webapp.services.models.model_versions import TrainingConfig
from webapp.services.projects import guidelines, team
from webapp.services.releases import releases
from webapp.services.review import bulk_edits, findings
from webapp.services.search.concordance import ConcordanceQuery

PROJECT_URL = "/projects/default"
TABLET_VIEWPORT = {"width": 820, "height": 1100}
PHONE_VIEWPORT = {"width": 320, "height": 568}
# URLs that the crawl cannot reach by links: form results and the 404 page.
UNLINKED_URLS = [
    f"{PROJECT_URL}/concordance?q=น่าน",
    f"{PROJECT_URL}/concordance/edit?q=น่าน&action=flip",
    f"{PROJECT_URL}/guidelines/again?text=น่าน",
    f"{PROJECT_URL}/experiments/trace?text=ฝนตกหนักที่สตูล",
    f"{PROJECT_URL}/no-such-page",
]
NON_PAGE_ENDPOINTS = re.compile(r"static|.*_api\..*|.*\.(download_\w+|export_file|get_line|get_progress)")


def save_spans(context, sentence_id, *spans, **edit_fields):
    sentence = sentence_views.get_sentence_view(context, sentence_id)
    sentence_saves.save_annotation(
        context.reload(), sentence_id, AnnotationEdit(sentence.version, list(spans), seconds=5, **edit_fields)
    )


def populate_corpus(context, add_sentences):
    records = make_news(48, document_size=4)
    for number, record in enumerate(records):
        record.fields = {"section": ("ภูมิภาค", "สังคม")[number // 4 % 2]}
    footers = [Record("ข่าวจากสำนักข่าวดอยเมฆ อ่านต่อที่เว็บไซต์", document=f"footer-{number}") for number in range(12)]
    rare_types_record = make_record(("น่าน", "LO"), "ชนะที่", ("มูลนิธิดอยเมฆ", "OL"), ("วันจันทร์", "DATE"), " ฝนตกหนักที่สตูล")
    rare_types_record.spans.append(Span(17, 23, "L", uncertain=True, note="ชื่อดอย"))
    add_sentences(*records, *footers, rare_types_record)


def populate_team_annotations(context, add_sentences, add_member):
    fon, mek = add_member("ฝน"), add_member("เมฆ")
    accepted_id, disputed_id = add_sentences("หมอกไปแพร่", "มะลิไปน่าน")
    save_spans(fon, accepted_id, Span(0, 4, "P"), note="ชื่อเล่น")
    save_spans(fon, accepted_id, Span(0, 4, "P"), Span(6, 10, "L"))
    assignments.set_double_annotation_percent(context, 100)
    save_spans(fon, disputed_id, Span(0, 4, "P"), Span(6, 10, "L"))
    save_spans(mek, disputed_id, Span(0, 4, "P"), Span(6, 10, "LO", uncertain=True), flagged=True)
    guidelines.save_guidelines(
        context, guidelines.get_guidelines_text(context).replace("Do not correct", "Never correct"), "Wording", 0
    )
    with context.write() as connection:
        project_queries.update_settings(connection, context.project.id, unassisted_share=0.01)


def populate_job_results(context):
    model_training.run_retraining(context, TrainingConfig(use_pretrained=False), ignore_progress)
    jobs.run_job(context, "mistakes", findings.run_mistakes_job, {"starter": False})
    jobs.run_job(context, "metonymy", findings.run_metonymy_job, {})
    for experiment in ("patterns", "winnow"):
        experiments.run_experiment(context, experiment, experiments.build_experiment_options(folds=2, workers=1))
    query, flip = ConcordanceQuery(text="ระนอง"), bulk_edits.BulkOperation("flip")
    bulk_edits.apply_bulk_edit(
        context, query, flip, bulk_edits.preview_bulk_edit(context, query, flip).checksum, lambda _: True
    )
    samples.run_sampling_job(context, asdict(samples.SamplingPlan(5000, field="section")), ignore_progress)
    releases.create_release(context, "1.0")


@pytest.fixture
def page_urls(app, context, add_sentences, add_member, client):
    """Crawl the site and return one URL for each page. Fail if the crawl misses a page in the route table."""
    populate_corpus(context, add_sentences)
    client.post(f"{PROJECT_URL}/import", data={"text": "นายเมฆ ใจงาม ไปจังหวัดน่าน"})
    populate_team_annotations(context.reload(), add_sentences, add_member)
    populate_job_results(context.reload())
    preview = f"{PROJECT_URL}/import/files/" + imports.save_pasted_text(context, "<persName>มะลิ</persName>ไปน่าน")
    pending_urls, url_by_key, rules = deque([*UNLINKED_URLS, preview, "/"]), {}, app.url_map.bind("localhost")
    while pending_urls:
        url = pending_urls.popleft()
        path = urlsplit(url).path
        rule = rules.match(path, return_rule=True)[0] if rules.test(path) else None
        route_key = (rule and rule.endpoint, str(rule), url in UNLINKED_URLS)
        if route_key not in url_by_key and not NON_PAGE_ENDPOINTS.fullmatch(route_key[0] or ""):
            url_by_key[route_key], response = url, client.get(url, follow_redirects=True)
            assert response.status_code == (200 if rule else 404), url
            links = lxml.html.fromstring(response.text).xpath("//a/@href[starts-with(., '/')]")
            pending_urls.extend(urljoin(url, link) for link in links)
    expected = {route.endpoint for route in list_routes(app) if route.method == "GET" and route.access != "anyone"}
    assert {name for name in expected if not NON_PAGE_ENDPOINTS.fullmatch(name)} - {
        endpoint for endpoint, *_ in url_by_key
    } == set()
    return list(url_by_key.values())


def test_every_page_is_accessible_fits_small_screens_and_renders_in_thai(page_urls, page, open_page, context, client):
    violations = []

    def check_page(target_page, label):
        violations.extend((label, *finding) for finding in find_accessibility_violations(target_page))
        for viewport in (PHONE_VIEWPORT, TABLET_VIEWPORT):
            target_page.set_viewport_size(viewport)
            if target_page.evaluate("document.documentElement.scrollWidth") > viewport["width"]:
                violations.append((label, f"wider than {viewport['width']} pixels"))

    page.set_viewport_size(TABLET_VIEWPORT)
    for url in page_urls:
        thai_response = client.get(url, headers={"Accept-Language": "th"}, follow_redirects=True)
        assert (thai_response.status_code in (200, 404), '<html lang="th"' in thai_response.text) == (True, True), url
        page.goto(url)
        if "/annotate" in url:
            Editor(page).wait_until_ready()
        check_page(page, url)

    editor = Editor(page, context).open(1)
    for key in ("KeyI", "KeyG"):
        check_page(editor.press(key).page, f"the editor's dialog on {key}")
        editor.press("Escape")

    guest = open_page(viewport=TABLET_VIEWPORT)
    for url in ("/sign-in", "/join?key=" + team.add_member(context, "ดาว", "reviewer")[1]):
        guest.goto(url)
        check_page(guest, url)
    assert violations == []


def test_theme_follows_system_until_toggled(page):
    def get_background_color():
        return page.evaluate("getComputedStyle(document.documentElement).backgroundColor")

    light_color = get_background_color()
    page.emulate_media(color_scheme="dark")
    assert get_background_color() != light_color
    page.get_by_role("button", name="Switch between light and dark").click()
    page.reload()
    assert get_background_color() == light_color


def test_accessibility_check_finds_violations_in_both_themes(page):
    page.get_by_role("heading", name="Projects", exact=True).evaluate("heading => heading.style.color = '#111'")
    page.get_by_role("button", name="Create").evaluate("button => button.textContent = ''")
    assert [finding[:2] for finding in find_accessibility_violations(page)] == [
        ("dark", "color-contrast"),
        ("light", "button-name"),
    ]
