import csv

from playwright.sync_api import expect

from tests.browser.page_objects import Editor, find_accessibility_violations
from tests.sample_news import make_news
from webapp.domain.progress import ignore_progress
from webapp.services.models import gazetteers, model_training
from webapp.services.models.model_versions import TrainingConfig

EXPERIMENT_TIMEOUT_MS = 180_000


def download_text(page, link_name):
    with page.expect_download() as download:
        page.get_by_role("link", name=link_name).click()
    return download.value.path().read_text("utf-8-sig")


def test_patterns_experiment_runs_and_downloads_tables(page, add_sentences):
    add_sentences(*make_news(12))
    page.goto("/projects/default/experiments")
    page.get_by_label("Folds").fill("2")
    page.get_by_label("Also leave out each feature").check()
    page.get_by_role("button", name="Run the experiment").click()
    expect(page.get_by_role("cell", name="81.30")).to_be_visible(timeout=EXPERIMENT_TIMEOUT_MS)
    expect(page.get_by_role("cell", name="Repeated trigrams")).to_be_visible()
    expect(page.locator(".chart").first.locator(".bar")).to_have_count(6)
    assert find_accessibility_violations(page) == []

    rows = list(csv.reader(download_text(page, "Download CSV").splitlines()))
    assert rows[5][:3] + rows[5][-3:] == ["1. P, O, L, X", "ALL", "20", "80.39", "75.26", "77.73"]
    _, heading, rest = download_text(page, "Download LaTeX").partition("2. B, I, X -- PER, ORG, LOC}}")
    assert heading
    assert "\nALL & 20 & " in rest.partition(r"\multicolumn")[0]


def test_winnow_trace_shows_four_steps(page, add_sentences):
    add_sentences(*make_news())
    page.goto("/projects/default/experiments/winnow")
    page.get_by_role("button", name="Run the experiment").click()
    expect(page.get_by_role("cell", name="92.17").first).to_be_visible(timeout=EXPERIMENT_TIMEOUT_MS)

    page.get_by_role("link", name="Trace a sentence").click()
    page.get_by_label("A sentence").fill("ฝนตกหนักที่สตูลมา 2 วันแล้ว <b>")
    page.get_by_role("button", name="Trace").click()
    expect(page.locator("main h2")).to_have_count(4)
    expect(page.locator("tr.selected .highlighted").first).to_have_text("สตูลNPRP")
    expect(page.locator(".sentence")).to_contain_text("วันแล้ว <b>")
    assert find_accessibility_violations(page) == []


def test_winnow_pre_annotates_with_alternatives_and_hints(page, context, add_sentences):
    add_sentences(*make_news())
    model_training.run_retraining(context, TrainingConfig(use_pretrained=False, engine="winnow"), ignore_progress)
    editor = Editor(page, context).open(*add_sentences("ฝนตกหนักที่สตูลมา 2 วันแล้ว xyzzy"))
    assert editor.get_entities() == ["?สตูล/L"]
    expect(page.locator("#editor .hint")).to_have_count(1)
    editor.press("KeyN")
    expect(page.locator('.entity-box[data-text="สตูล"]')).to_have_count(0)
    assert len(editor.get_entities()) == 1


def test_gazetteer_edit_import_and_export(page, context):
    page.goto("/projects/default/gazetteers")
    page.get_by_role("link", name="Titles").click()
    page.get_by_label("New entries").fill("พ่อหลวง\nแม่หลวง")
    page.get_by_role("button", name="Add", exact=True).click()
    page.get_by_role("button", name="Remove แม่หลวง").click()
    file = {"name": "titles.txt", "mimeType": "text/plain", "buffer": "เจ้าสัว".encode("cp874")}
    page.get_by_label("A file of entries").set_input_files(file)
    page.get_by_role("button", name="Preview").click()
    page.get_by_role("button", name="Import").click()
    assert download_text(page, "Export this list").splitlines()[:2] == ["พ่อหลวง", "เจ้าสัว"]
    assert gazetteers.load_added_entries(context) == {"titles": {"พ่อหลวง", "เจ้าสัว"}}
