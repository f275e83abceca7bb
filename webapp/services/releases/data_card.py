"""A release's data card, changelog, licence and citation. They use only stored data, so they are reproducible."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence

from webapp.domain.states import SentenceStatus
from webapp.services.corpus.ingestion import BLOCK_SIZE
from webapp.services.corpus.redaction import NO_DISCLOSURE, Disclosure
from webapp.services.jobs.jobs import Json
from webapp.services.releases.releases import LICENCES, Release
from webapp.text.boilerplate_rules import MATCH_MODES, RULE_TARGETS

_PROVENANCE_DESCRIPTIONS = {
    "typed": "Typed: a person marked it, or corrected its edges or its type",
    "accepted": "Accepted: a person confirmed what a model, or an identical sentence, had suggested",
    "imported": "Imported: it came labelled, from another corpus or tool",
    "bulk": "Bulk edit: a person applied one decision to many places",
}
_TYPE_DESCRIPTIONS = {
    "P": "person",
    "O": "organisation",
    "L": "place",
    "LO": "place name used for an organisation",
    "OL": "organisation name used for a place",
}


def _escape_markdown(text: object) -> str:
    """Collapse `text` to one line, and escape its Markdown syntax."""
    return re.sub(r"([\\`*_\[\]<>|#&~])", r"\\\1", " ".join(str(text).split()))


def _format_cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.2f}"
    return "–" if value is None else f"{value:,}" if isinstance(value, int) else _escape_markdown(value)


def _format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _render_table(header: Sequence[str], rows: Iterable[Iterable[object]]) -> str:
    lines = [header, ["---"] * len(header), *(list(map(_format_cell, row)) for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _join_paragraphs(paragraphs: Iterable[str]) -> str:
    return "\n\n".join(filter(None, paragraphs)) + "\n"


def format_reference(release: Release) -> str:
    about = release.about
    year, title = release.created_at.year, f"{about['title']}, version {release.name}"
    if not about["authors"]:
        return f"{title} ({year}). Data set."
    return f"{', '.join(about['authors'])} ({year}). {title}. Data set."


def render_readme(release: Release, disclosure: Disclosure = NO_DISCLOSURE) -> str:
    about = release.about
    introduction = [
        f"# {_escape_markdown(about['title'])}, {_escape_markdown(release.name)}",
        f"A Thai named-entity corpus, released on {release.created_at:%Y-%m-%d} with Naam {about['naam']}.",
        about["description"].strip(),
        f"Cite it as: {_escape_markdown(format_reference(release))}",
        f"Licence: {LICENCES[about['licence']]}.",
        _describe_disclosure(disclosure),
    ]
    return _join_paragraphs(
        [
            *introduction,
            *_render_size_section(about),
            *_render_splits_section(about),
            *_render_sampling_section(about),
            *_render_provenance_section(about),
            *_render_agreement_section(about),
            *_render_bias_section(about),
        ]
    )


def _describe_disclosure(disclosure: Disclosure) -> str:
    names = "their own names" if disclosure.annotator_names else "pseudonyms, the same in every release of this corpus"
    return f"Annotators appear under {names}. Their notes are {'included' if disclosure.notes else 'left out'}."


def _render_size_section(about: Json) -> Iterator[str]:
    counts, by_status = about["statistics"], about["by_status"]
    yield "## Size"
    totals = ["documents"] * bool(counts["documents"]) + ["sentences", "words", "characters", "names"]
    yield _render_table([key.capitalize() for key in totals], [[counts[key] for key in totals]])
    types = [
        (entity_type, _TYPE_DESCRIPTIONS.get(entity_type, ""), metrics["names"], metrics["distinct"])
        for entity_type, metrics in counts["types"].items()
    ]
    yield _render_table(("Type", "Meaning", "Names", "Distinct"), types)
    unfinished_count = by_status.get(SentenceStatus.TODO, 0) + by_status.get(SentenceStatus.PARTIAL, 0)
    excluded_count = by_status.get(SentenceStatus.EXCLUDED, 0)
    statements = [
        f"These are the finished sentences. Left out: {unfinished_count:,} unfinished and {excluded_count:,} excluded."
    ]
    if about["disputed"]:
        statements.append(f"In dispute, among those left out: {about['disputed']:,}.")
    if about.get("requeued"):
        statements.append(f"Finished, but queued to be annotated again: {about['requeued']:,}.")
    if not counts["documents"]:
        statements.append("The sentences came without documents.")
    elif counts.get("without_document"):
        statements.append(f"Sentences that came without a document: {counts['without_document']:,}.")
    yield " ".join(statements)
    yield "Words that were neither imported nor corrected come from a segmenter."


def _may_have_blocks(about: Json) -> bool:
    """Return False if every sentence is known to have a document. A release made by 0.1.0 does not record that."""
    return bool(about["statistics"].get("without_document", True))


def _render_splits_section(about: Json) -> Iterator[str]:
    splits, sentence_count = about["splits"], about["statistics"]["sentences"]
    yield "## Splits"
    yield _render_table(
        ("Split", "Sentences", "Share"),
        ((split, count, f"{count / max(sentence_count, 1):.1%}") for split, count in splits.items()),
    )
    statements = []
    if about["statistics"]["documents"]:
        statements.append("A document's name decides its split, and near-identical documents lie in one split.")
    if _may_have_blocks(about):
        statements.append(f"Text without documents is assigned in blocks of up to {BLOCK_SIZE} consecutive sentences.")
    statements.append("A repeated sentence lies with its first copy.")
    statements += [f"**The {split} split is empty.**" for split, count in splits.items() if not count]
    yield " ".join(statements)


def _describe_sample(about: Json) -> Iterator[str]:
    sample, sentence_count = about["sample"], about["statistics"]["sentences"]
    if not sample:
        yield "The project had no random sample when this release was made."
        return
    if not sample["finished"]:
        yield "None of these sentences lies in the project's random sample."
        return
    plan, finished_count = sample["plan"], sample["finished"]
    unit = "whole document" if about["statistics"]["documents"] else "block"
    allocation = "in equal shares" if plan["equal"] else "in proportion"
    strata = f", stratified by {_escape_markdown(plan['field'])} {allocation}" if plan["field"] else ""
    size = f"{_format_count(sample['documents'], unit)} and {_format_count(sample['words'], 'word')}"
    # Without `drawn`, the release was made by 0.1.0, which stored the size at the time of the draw.
    size_statement = f"Without excluded text, it has {size}." if "drawn" in sample else f"When drawn, it had {size}."
    yield (
        f"A sample was drawn at random with seed {plan['seed']}{strata}. {size_statement} "
        f"Its sentences: {sample['sentences']:,}, of which finished: {finished_count:,}."
    )
    if finished_count < sample["sentences"]:
        yield "**The sample is not finished**, so its finished sentences are not themselves a random sample."
    if outside_count := sentence_count - finished_count:
        yield f"**Sentences of this release that lie outside the sample: {outside_count:,} of {sentence_count:,}.**"


def _render_sampling_section(about: Json) -> Iterator[str]:
    yield "## How the text was chosen"
    yield from _describe_sample(about)
    sample, by_status = about["sample"], about["by_status"]
    is_whole_sample = sample and sample["sentences"] == sample["finished"] == by_status[SentenceStatus.DONE]
    has_unfinished = SentenceStatus.TODO in by_status or SentenceStatus.PARTIAL in by_status
    if (active_count := about["statistics"]["active"]) and has_unfinished and not is_whole_sample:
        yield (
            f"**Active learning chose {active_count:,} of the finished sentences**, for being hard, "
            "and the text that they came from is not all finished. So the frequencies of names here are skewed."
        )
    if about["fields"]:
        header = "Field", "Documents or blocks" if _may_have_blocks(about) else "Documents", "Values"
        yield _render_table(header, ((name, *summary) for name, summary in about["fields"].items()))
    if rules := about["exclusions"]:
        rows = (
            (
                RULE_TARGETS[rule["target"]],
                "" if rule["target"] == "copies" else MATCH_MODES[rule["match"]],
                rule["pattern"],
                rule["sentences"],
            )
            for rule in rules
        )
        yield _render_table(("Excluded as boilerplate", "Found as", "Text", "Sentences"), rows)


def _render_provenance_section(about: Json) -> Iterator[str]:
    yield "## Where the labels came from"
    yield _render_table(
        ("Origin", "Names"),
        ((label, about["origins"][provenance]) for provenance, label in _PROVENANCE_DESCRIPTIONS.items()),
    )
    yield (
        f"Each sentence's `how` in `corpus.jsonl` says how it was last saved. The guidelines were at version "
        f"{about['guideline_version']}. Finished sentences last saved under an earlier one: "
        f"{about['under_earlier_guidelines']:,}."
    )


def _render_agreement_section(about: Json) -> Iterator[str]:
    yield "## Agreement"
    report = about["agreement"]
    if not report["sentences"]:
        yield "No sentence has two finished blind annotations, so agreement was not measured."
        return
    yield (
        f"Sentences that two people annotated blind, with repeats counted once: {report['sentences']:,}. "
        "The annotations are compared before adjudication, also where a sentence is left out as unfinished."
    )
    rows = [*report["by_type"].items(), ("All", report)]
    metric_rows = ((entity_type, metrics["f1"], metrics["kappa"], metrics["alpha"]) for entity_type, metrics in rows)
    yield _render_table(("Type", "Span F1", "Cohen's κ", "Krippendorff's α"), metric_rows)


def _render_bias_section(about: Json) -> Iterator[str]:
    if not about["bias"]:
        return
    yield "## With suggestions and without"
    if not about["bias"]["unassisted"]["sentences"]:
        yield "No sentence counts as finished without suggestions, so their effect was not measured."
        return
    yield "These count each annotator's first finished version, so a sentence that two people annotated counts twice."
    conditions = {"With": about["bias"]["assisted"], "Without": about["bias"]["unassisted"]}
    yield _render_table(
        ("Suggestions", "Sentences", "Names in 1,000 characters", "Median seconds", "Done twice", "Span F1"),
        (
            (
                name,
                metrics["sentences"],
                metrics["rate"],
                metrics["seconds"],
                metrics["agreement"]["sentences"],
                metrics["agreement"]["f1"],
            )
            for name, metrics in conditions.items()
        ),
    )


def render_changelog(release: Release) -> str:
    if not (changes := release.about["changes"]):
        return _join_paragraphs(["# Changes", "This is the first release."])
    added, removed = changes["names_added"], changes["names_removed"]
    type_rows = [
        (entity_type, added.get(entity_type, 0), removed.get(entity_type, 0)) for entity_type in sorted(added | removed)
    ]
    old_version, new_version = changes["guideline_version"], release.about["guideline_version"]
    kinds = ("added", "removed", "changed")
    return _join_paragraphs(
        [
            f"# Changes since {_escape_markdown(changes['since'])}",
            _render_table(("Finished sentences", "Count"), ((kind, changes[f"sentences_{kind}"]) for kind in kinds)),
            "A split or a join counts its old sentences as removed, and its new ones as added."
            if changes["sentences_added"] and changes["sentences_removed"]
            else "",
            _render_table(("Type", "Names added", "Names removed"), type_rows)
            if type_rows
            else "No name was added or removed.",
            "A name with new edges or a new type counts as one removed and one added." if added and removed else "",
            "The guidelines are the same."
            if old_version == new_version
            else f"The guidelines went from version {old_version} to {new_version}.",
        ]
    )


def render_licence(release: Release) -> str:
    spdx_id = release.about["licence"]
    terms = f"Licensed under {spdx_id}: https://spdx.org/licenses/{spdx_id}.html" if spdx_id else "All rights reserved."
    return _join_paragraphs([format_reference(release), terms, "The source texts keep any terms of their own."])


def render_citation(release: Release) -> str:
    """Render the Citation File Format, which GitHub and Zenodo read. That format requires an author."""
    about = release.about

    def quote_yaml(text: str) -> str:
        return json.dumps("".join(filter(str.isprintable, text)), ensure_ascii=False)

    lines = [
        "cff-version: 1.2.0",
        "message: If you use this corpus, please cite it as below.",
        "type: dataset",
        f"title: {quote_yaml(about['title'])}",
        f"version: {quote_yaml(release.name)}",
        f'date-released: "{release.created_at:%Y-%m-%d}"',
        *([f"license: {about['licence']}"] if about["licence"] else []),
        "authors:",
        *(f"  - name: {quote_yaml(author)}" for author in about["authors"] or ["anonymous"]),
    ]
    return "\n".join(lines) + "\n"
