"""The editor's page object, and helpers for navigation and accessibility checks."""

from itertools import accumulate, pairwise
from pathlib import Path

import pytest
from playwright.sync_api import expect

from webapp.domain.records import Record
from webapp.domain.spans import Span, Suggestion
from webapp.services.annotation import sentence_views

AXE_PATH = Path(__file__).parents[2] / "node_modules" / "axe-core" / "axe.min.js"

# KeyboardEvent.code to KeyboardEvent.key, in the Thai Kedmanee layout.
THAI_LAYOUT = {"Digit1": "ๅ", "Digit2": "/", "Digit3": "-", "Digit4": "ภ", "Digit5": "ถ", "Digit6": "ุ", "KeyA": "ฟ"}
THAI_LAYOUT |= {"KeyS": "ห", "KeyD": "ก", "KeyF": "ด", "KeyM": "ท", "KeyB": "ิ", "KeyX": "ป", "KeyZ": "ผ", "KeyW": "ไ"}
THAI_LAYOUT |= {"KeyJ": "่", "KeyN": "ื", "KeyO": "น", "Slash": "ฝ", "Comma": "ม", "Period": "ใ"}

_GET_ENDPOINTS_SCRIPT = """substring => {
    const nodes = [...document.getElementById("text").children].map(word => word.firstChild);
    const locate = (offset, isEnd) => {
        for (const node of nodes) {
            if (offset < node.length + isEnd) return [node, offset];
            offset -= node.length;
        }
    };
    const start = document.getElementById("text").textContent.indexOf(substring);
    const range = new Range();
    range.setStart(...locate(start, 0));
    range.setEnd(...locate(start + substring.length, 1));
    range.startContainer.parentElement.scrollIntoView({block: "center"});
    const boxes = [...range.getClientRects()].filter(box => box.width);
    const [first, last] = [boxes[0], boxes.at(-1)];
    return [[first.left, first.y + first.height / 2], [last.right, last.y + last.height / 2]];
}"""


def make_sentence(segmented_text, *entities, **record_fields):
    """Return a Record from `segmented_text`, whose words are separated by `|`.

    Each of `entities` is (mention, type) for a span, or (mention, type, confidence) for a suggestion. A record without
    suggestions is done, so that the model does not pre-annotate it.
    """
    words, text = segmented_text.split("|"), segmented_text.replace("|", "")
    span_fields = [
        (text.index(substring), text.index(substring) + len(substring), *rest) for substring, *rest in entities
    ]
    suggestions = [Suggestion(*fields) for fields in span_fields if len(fields) == 4]
    return Record(
        text,
        [Span(*fields) for fields in span_fields if len(fields) == 3],
        words=list(pairwise(accumulate(map(len, words), initial=0))),
        suggestions=suggestions,
        **{"status": "todo" if suggestions else "done"} | record_fields,
    )


def is_chromium(page):
    return page.context.browser.browser_type.name == "chromium"


def follow_links(page, *labels):
    """Open the project navigation's menus in `labels[:-1]`, then click the link `labels[-1]`."""
    navigation = page.get_by_role("navigation", name="Project")
    for menu in labels[:-1]:
        navigation.locator("summary", has_text=menu).click()
    navigation.get_by_role("link", name=labels[-1], exact=True).click()


def send_second_click(page, locator):
    """Click `locator` as the second click of a double click, however long ago the first one was."""
    box = locator.bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)


class Editor:
    """The editor's page object. An action returns `self` for chaining."""

    def __init__(self, page, context=None):
        self.page, self.context = page, context
        self.notice = page.locator("#notice")
        self.text = page.locator("#text")
        # Only the DevTools protocol sets `code` and `key` separately, so Firefox gets a US layout.
        self._devtools = page.context.new_cdp_session(page) if is_chromium(page) else None

    def open(self, sentence_id=None):
        query = f"?sentence={sentence_id}" if sentence_id else ""
        self.page.goto(f"/projects/{self.context.project.name}/annotate{query}")
        return self.wait_until_ready()

    def reload(self):
        self.page.reload()
        return self.wait_until_ready()

    def wait_until_ready(self):
        self.page.wait_for_selector("#editor[aria-busy=false]")
        return self

    def press(self, *keys):
        """Press `keys`, given as KeyboardEvent.code values, with the Thai layout active."""
        for key in keys:
            code = key.removeprefix("Shift+")
            if self._devtools and code in THAI_LAYOUT:
                event = {"code": code, "key": THAI_LAYOUT[code], "modifiers": 8 if code != key else 0}
                self._devtools.send("Input.dispatchKeyEvent", {"type": "keyDown", **event})
                self._devtools.send("Input.dispatchKeyEvent", {"type": "keyUp", **event})
            else:
                self.page.keyboard.press(key)
            self.wait_until_ready()
        return self

    def click_button(self, name):
        self.page.locator(".editor-main").get_by_role("button", name=name).first.click()
        return self.wait_until_ready()

    def get_endpoints(self, substring):
        return self.page.evaluate(_GET_ENDPOINTS_SCRIPT, substring)

    def _drag(self, start, end):
        self.page.mouse.move(*start)
        self.page.mouse.down()
        self.page.mouse.move(*end, steps=3)
        self.page.mouse.up()
        return self

    def drag_over(self, substring):
        return self._drag(*self.get_endpoints(substring))

    def drag_handle(self, side, substring):
        """Drag the focused entity's `side` ("start" or "end") to the same side of `substring`."""
        box = self.page.locator(f".drag-handle.{side}").bounding_box()
        x, y = self.get_endpoints(substring)[side == "end"]
        return self._drag((box["x"] + 12, box["y"] + 12), (x, y + 18))

    def click(self, substring):
        (left, y), _ = self.get_endpoints(substring)
        self.page.mouse.click(left + 9, y)
        return self

    def click_before(self, substring, band):
        """Click at the start of `substring`, in the `band` "above" or "below" the text."""
        (left, y), _ = self.get_endpoints(substring)
        self.page.mouse.click(left, y + (28 if band == "below" else -28))
        return self.wait_until_ready()

    def click_label_button(self, index, title):
        label = self.page.locator(f'.entity-label[data-entity-index="{index}"]')
        label.hover()
        label.get_by_title(title, exact=True).click()
        return self

    def get_entities(self):
        """Return each rendered entity as `text/type`, prefixed with `?` if it is a suggestion."""
        return self.page.locator(".entity-box:not(.continues-before)").evaluate_all(
            "boxes => boxes.map(b => `${b.matches('.suggested') ? '?' : ''}${b.dataset.text}/${b.dataset.type}`)"
        )

    def count_abbreviations(self):
        return self.page.locator(".abbreviation").count()

    def delete_entities(self):
        while self.get_entities():
            self.press("ArrowDown", "KeyX")
        return self

    def wait_for_predicted_type(self):
        """Wait until the model has predicted the type of each untyped entity."""
        expect(self.page.locator('.entity-box[data-type="?"]')).to_have_count(0)
        return self

    def get_focused_text(self):
        return self.page.locator("#focus-summary .focus-text").text_content()

    def get_saved_sentence(self, sentence_id):
        return sentence_views.get_sentence_view(self.context, sentence_id)

    def get_saved_words(self, sentence_id):
        saved = self.get_saved_sentence(sentence_id)
        return "|".join(saved.text[start:end] for start, end in saved.words)


def find_accessibility_violations(page):
    """Return axe-core's serious and critical violations in both themes, as (theme, rule id, HTML)."""
    if not AXE_PATH.exists():
        pytest.skip("NO AXE-CORE, so accessibility is UNTESTED: run `npm ci`")
    page.evaluate(AXE_PATH.read_text(encoding="utf-8"))
    findings = []
    # The themes differ only in their colours, so the other rules need to run only once.
    for scheme, rules in (("dark", {"runOnly": ["color-contrast", "link-in-text-block"]}), ("light", {})):
        page.emulate_media(color_scheme=scheme)
        options = rules | {"resultTypes": ["violations"]}
        violations = page.evaluate("options => axe.run(options).then(result => result.violations)", options)
        serious = [violation for violation in violations if violation["impact"] in ("serious", "critical")]
        findings += [(scheme, violation["id"], node["html"]) for violation in serious for node in violation["nodes"]]
    return findings
