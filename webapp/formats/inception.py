"""INCEpTION's export of a project, which holds each document several times: raw, by each annotator, curated."""

import re
from collections import defaultdict
from dataclasses import replace

from webapp.errors import N_, InvalidError
from webapp.formats.common import json_records
from webapp.formats.common.json_records import get_list
from webapp.formats.common.read_context import ReadContext, ReadOptions
from webapp.formats.common.report import ConversionReport
from webapp.formats.common.sources import SourceFile, translate_read_errors

_SETTINGS_PATH = re.compile(r"((?:.*/)?)exportedproject[^/]*\.json")
# An export of the curated documents has no settings. A document's directory is named as its file was.
_ANNOTATION_PATH = re.compile(
    r"((?:.*/)?)(?:curation|annotation)/(?:[^/]+\.[A-Za-z]{2,6}/[^/]+|[^/]+/CURATION_USER)\.tsv"
)
_VERSION_PATH = re.compile(r"(curation|annotation)/([^/]+)/([^/]+)\.(?:tsv|conllu?)|(source)/([^/]+)")
_CURATOR, _INITIAL_USER = "CURATION_USER", "INITIAL_CAS"
_Unfinished = set[tuple[str, str]]  # documents that are not marked as finished, as (document, user)


def select_document_versions(files: list[SourceFile], report: ConversionReport) -> list[SourceFile]:
    """Return `files` with only one version of each document of any INCEpTION project among them."""
    roots: dict[str, SourceFile | None] = {
        match[1]: None for file in files if (match := _ANNOTATION_PATH.fullmatch(file.name))
    }
    roots |= {match[1]: file for file in files if (match := _SETTINGS_PATH.fullmatch(file.name))}
    for root, settings in roots.items():
        versions: dict[str, list[tuple[str, SourceFile]]] = defaultdict(list)
        other_files: list[SourceFile] = []
        for file in files:
            if file.name.startswith(root) and (match := _VERSION_PATH.fullmatch(file.name, len(root))):
                versions[match[2] or match[5]].append((_CURATOR if match[1] == "curation" else match[3] or "", file))
            elif not (settings and file.name.startswith(root)):
                other_files.append(file)
            elif file is not settings:
                report.add_loss(N_("files that hold no corpus"), detail=file.suffix)
        if not any(user for candidates in versions.values() for user, _ in candidates):
            raise InvalidError(
                "%(file)s is an INCEpTION project with no annotations in WebAnno TSV 3. "
                "Export it again, with that as its secondary format.",
                file=root[:-1] or ".",
            )
        unfinished = _read_unfinished(settings) if settings else set()
        files = other_files + [
            _select_version(root, document, candidates, unfinished, report) for document, candidates in versions.items()
        ]
    return files


def _read_unfinished(settings: SourceFile) -> _Unfinished:
    context = ReadContext(settings, ReadOptions(), ConversionReport())
    with translate_read_errors(settings.name), context:
        project = json_records.parse_json(context.read_text())
        project = project if isinstance(project, dict) else {}
        annotated, sources = (get_list(project, key, dict) for key in ("annotation_documents", "source_documents"))
    unfinished = {
        (str(entry.get("name")), str(entry.get("user"))) for entry in annotated if entry.get("state") != "FINISHED"
    }
    return unfinished | {
        (str(entry.get("name")), _CURATOR) for entry in sources if entry.get("state") != "CURATION_FINISHED"
    }


def _select_version(
    root: str, document: str, versions: list[tuple[str, SourceFile]], unfinished: _Unfinished, report: ConversionReport
) -> SourceFile:
    def rank_version(version: tuple[str, SourceFile]) -> tuple[bool, ...]:
        user, file = version
        if user in ("", _INITIAL_USER):
            # Prefer a plain text source; for a PDF or a web page, use the text that INCEpTION extracted.
            return False, file.suffix == ".txt", bool(user)
        return True, (document, user) not in unfinished, user == _CURATOR

    selected = max(versions, key=rank_version)
    is_annotated, is_finished, _ = rank_version(selected)
    discarded_count = sum(rank_version(version)[0] for version in versions) - is_annotated
    report.add_loss(N_("further versions of a document; the curated or else the first was read"), discarded_count)
    report.add_notice(
        N_("documents that INCEpTION does not mark as finished, read as unfinished"), is_annotated > is_finished
    )
    return replace(selected[1], document=root + document, is_unfinished=not (is_annotated and is_finished))
