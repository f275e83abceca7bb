"""One user's HTTP calls: the API as the editor uses it, and the forms of the review pages."""

import json
import re
from typing import NamedTuple
from urllib.parse import urlencode

import lxml.html


class RefusedError(Exception):
    def __init__(self, status_code, body):
        super().__init__(status_code, body)
        self.status_code, self.body = status_code, body


class Export(NamedTuple):
    text: str
    unresolved_count: int  # the sentences that the export reports as held back


class Dispute(NamedTuple):
    sentence_id: int
    form: lxml.html.FormElement
    page: lxml.html.HtmlElement

    @property
    def version_count(self):
        return len(self.page.find_class("version"))


class ProjectClient:
    """`send_request(method, url, json=..., data=...)` follows redirects. `check_text` receives every response body."""

    def __init__(self, send_request, project_name, check_text):
        self._send_request, self._check_text = send_request, check_text
        self.write_count = 0
        self._api_url, self._page_url = f"/api/projects/{project_name}", f"/projects/{project_name}"

    def _send(self, method, url, **body):
        self.write_count += method != "GET"
        response = self._send_request(method, url, **body)
        assert response.status_code in (200, 204, 403, 404, 409, 422), response.text
        self._check_text(response.text)
        return response

    def call_api(self, method, path, **body):
        response = self._send(method, f"{self._api_url}/{path}", json=None if method == "GET" else body)
        value = json.loads(response.text) if response.text else None
        if response.status_code >= 400:
            raise RefusedError(response.status_code, value)
        return value

    def _load_page(self, method, url, **body):
        response = self._send(method, url, **body)
        page = lxml.html.fromstring(response.text)
        errors = page.xpath("//main/p[@role='alert']/text()")
        if errors or response.status_code >= 400:
            raise RefusedError(response.status_code, errors)
        return page

    def get_page(self, path, **query):
        return self._load_page("GET", f"{self._page_url}/{path}?{urlencode(query)}")

    def post_page(self, path, **values):
        return self._load_page("POST", f"{self._page_url}/{path}", data=values)

    def submit_form(self, form, **values):
        defaults = {}
        for name, value in form.form_values():
            defaults.setdefault(name, []).append(value)
        return self._load_page("POST", form.action, data=defaults | values)

    def export(self):
        response = self._send("GET", f"{self._api_url}/export?format=jsonl&status=all")
        return Export(response.text, int(response.headers["Naam-Disputed-Sentences"]))

    def search(self, text):
        return self.call_api("GET", f"search?{urlencode({'q': text})}")["hits"]

    def take_next(self, **body):
        return self.call_api("POST", "next", order="document", **body)

    def get_sentence(self, sentence_id):
        return self.call_api("GET", f"sentences/{sentence_id}")

    def save(self, view, **body):
        shown = {"version": view["version"], "based_on": view["based_on"], "shown": view["suggestions"]}
        return self.call_api("PUT", f"sentences/{view['id']}", **shown, **body)

    def split(self, view, offset):
        return self.call_api("POST", f"sentences/{view['id']}/split", version=view["version"], at=offset)

    def join(self, view):
        return self.call_api("POST", f"sentences/{view['id']}/join", version=view["version"])

    def undo(self, change_id):
        return self.call_api("POST", f"changes/{change_id}/undo")["sentences"]

    def find_dispute(self, sentence_id):
        try:
            page = self.get_page("adjudication", sentence=sentence_id)
        except RefusedError:
            return None
        return Dispute(sentence_id, page.get_element_by_id("adjudication-form"), page)

    def resolve_dispute(self, dispute, version_index, then=""):
        choices = {
            f"choice-{index}": version_index + 1 for index in dispute.form.xpath(".//*[@name='difference']/@value")
        }
        self.submit_form(dispute.form, then=then, **choices)

    def open_dispute_in_editor(self, dispute):
        """Return the keys that make a save the decision on `dispute`."""
        choices = ",".join("0" for _ in dispute.form.find_class("difference"))
        start = self.call_api("GET", f"sentences/{dispute.sentence_id}/dispute?choices={choices}")
        return {"adjudicates": start["latest_revision_id"]}

    def return_dispute(self, dispute, version_index):
        (form,) = dispute.page.find_class("return-form")
        self.submit_form(form, comment="ดูอีกที", to=form.xpath(".//*[@name='to']/@value")[version_index])

    def list_unapproved(self):
        """Return the revision id of each sentence id on the approval page."""
        return {
            int(re.search(r"sentences?[=/](\d+)", " ".join(row.xpath(".//@href")))[1]): row.xpath(
                ".//*[@name='shown']/@value"
            )[0]
            for row in self.get_page("approval").xpath("//tr[.//*[@name='shown']]")
        }

    def approve(self, revision_id):
        self.post_page("approval", shown=revision_id, approve=revision_id)

    def return_revision(self, revision_id):
        self.post_page("approval", shown=revision_id, **{f"comment-{revision_id}": "ดูอีกที"})

    def requeue(self, text, guidelines):
        self.post_page("guidelines/edit", text=guidelines, summary=guidelines)
        for form in self.get_page("guidelines/again", text=text).xpath("//form[.//*[@name='comment']]"):
            self.submit_form(form)

    def cancel_requeue(self):
        self.post_page("guidelines/again/cancel")

    def edit_in_bulk(self, text, action):
        """Apply `action` to every line of the concordance of `text`. Return the change id, or None without lines."""
        for form in self.get_page("concordance/edit", q=text, action=action).xpath("//form[@id='preview']"):
            page = self.submit_form(form, group=form.xpath(".//*[@name='group']/@value"))
            return int(re.search(r"edits/(\d+)/undo", " ".join(page.xpath("//@action")))[1])
        return None

    def undo_bulk_edit(self, change_id):
        self.call_api("POST", f"corrections/{change_id}/undo")

    def get_history(self, sentence_id):
        return self.get_page(f"sentences/{sentence_id}/history")

    def list_restore_forms(self, sentence_id):
        return self.get_history(sentence_id).xpath("//form[contains(@action, '/history/')]")
