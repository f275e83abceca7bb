"""Exporting a project's sentences, as a stream, a file or a directory."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from webapp.domain.progress import ProgressCallback, ignore_progress
from webapp.domain.records import Record
from webapp.domain.sentence_filter import SentenceFilter
from webapp.domain.spans import spans_overlap
from webapp.domain.states import Role, SentenceStatus
from webapp.errors import ConflictError, InvalidError
from webapp.formats import corpus_writer
from webapp.formats.common.report import ConversionReport
from webapp.formats.corpus_writer import WriteContext
from webapp.formats.registry import FormatCapabilities
from webapp.services.annotation import review_states
from webapp.services.corpus import corpus
from webapp.services.projects.context import ProjectContext
from webapp.services.workspace.database_files import DATABASE_FILE
from webapp.services.workspace.filesystem import create_temporary_directory

PREVIEW_SENTENCE_COUNT = 300  # exported in advance, to show what the format would lose
_UNFINISHED: tuple[SentenceStatus, ...] = (SentenceStatus.TODO, SentenceStatus.PARTIAL)


@dataclass(frozen=True, slots=True)
class ExportRequest:
    context: ProjectContext
    selection: SentenceFilter
    write_context: WriteContext
    features: bool = False  # crfpp: the paper's feature columns
    by_document: bool = False  # text and webanno: one file per document

    def __post_init__(self) -> None:
        if self.selection.split and not self.selection.release:
            raise InvalidError("Only a release has fixed splits. Choose one (--release).")

    @property
    def effective_filter(self) -> SentenceFilter:
        """The selection, where "all statuses" omits excluded sentences if the format cannot store a status."""
        if self.selection.statuses or FormatCapabilities.STATUS in self.write_context.target.capabilities:
            return self.selection
        return replace(self.selection, statuses=(SentenceStatus.DONE, *_UNFINISHED))

    @property
    def is_multi_file(self) -> bool:
        """Whether the export has several files, and so is downloaded as a zip."""
        target = self.write_context.target
        return not target.writes_single_file or (
            self.features if target.name == "crfpp" else self.by_document and target.writes_directory
        )

    @property
    def file_name(self) -> str:
        target = self.write_context.target
        name = "-".join(filter(None, (self.context.project.name, self.selection.release, self.selection.split)))
        variant = {"conll": self.write_context.scheme, "crfpp": f"pattern-{self.write_context.pattern}"}.get(
            target.name, target.name
        )
        suffix = ".zip" if self.is_multi_file else target.suffix
        return name + suffix if variant == suffix[1:] else f"{name}-{variant}{suffix}"


@dataclass(frozen=True, slots=True)
class ExportSummary:
    """The numbers of sentences that an export includes and omits."""

    sentences: int
    unfinished: int  # omitted only because of their status
    excluded: int  # omitted although all statuses were requested
    disputed: int  # disputed or under review, and so not done


def summarize_export(export: ExportRequest) -> ExportSummary:
    export.context.require_role(Role.REVIEWER)

    def count_sentences(*statuses: SentenceStatus) -> int:
        return corpus.count_sentences(export.context, replace(selection, statuses=statuses)) if statuses else 0

    selection = export.effective_filter
    unfinished = count_sentences(
        *(status for status in _UNFINISHED if selection.statuses and status not in selection.statuses)
    )
    excluded = 0 if selection == export.selection else count_sentences(SentenceStatus.EXCLUDED)
    return ExportSummary(
        corpus.count_sentences(export.context, selection), unfinished, excluded, count_disputed(export)
    )


def count_disputed(export: ExportRequest) -> int:
    export.context.require_role(Role.REVIEWER)
    return 0 if export.selection.release else review_states.count_unresolved(export.context)


def stream_export(export: ExportRequest, progress: ProgressCallback = ignore_progress) -> Iterator[bytes]:
    """Return the chunks of one file. The export's report is complete once they are exhausted."""
    export.context.require_role(Role.REVIEWER)
    _validate_filters(export)
    return corpus_writer.write_corpus(
        _iter_export_records(export, progress), _build_write_context(export), zipped=export.is_multi_file
    )


def preview_export(export: ExportRequest) -> tuple[ConversionReport, str]:
    """Export the first sentences, and return their conversion report and the start of the output."""
    export.context.require_role(Role.REVIEWER)
    write_context = replace(_build_write_context(export), report=ConversionReport())
    records = islice(_iter_export_records(export, ignore_progress, is_preview=True), PREVIEW_SENTENCE_COUNT)
    if write_context.needs_directory:
        content, *_ = [b"".join(chunks) for _, chunks in corpus_writer.write_corpus_files(records, write_context)] or [
            b""
        ]
    else:
        content = b"".join(corpus_writer.write_corpus(records, write_context))
    excerpt = content[:3000].decode("utf-8-sig", "ignore") + "…" * (len(content) > 3000)
    return write_context.report, "" if write_context.format == "xlsx" else excerpt


def save_export(
    export: ExportRequest, path: Path, as_directory: bool, progress: ProgressCallback = ignore_progress
) -> None:
    """Write a file, a zip or a directory. An existing file at `path` is replaced only by a complete export."""
    export.context.require_role(Role.REVIEWER)
    _validate_filters(export)
    path = path.resolve()
    if path.parent == export.context.workspace.directory and path.name.startswith(DATABASE_FILE):
        raise InvalidError("%(path)s is Naam's own database. Choose another name.", path=str(path))
    zipped = path.suffix.lower() == ".zip" and not as_directory
    as_directory = as_directory or path.is_dir() or (export.is_multi_file and not zipped)
    if as_directory and path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise ConflictError("This export needs a new or empty folder, and %(path)s is in use.", path=str(path))
    records, write_context = _iter_export_records(export, progress), _build_write_context(export)
    path.parent.mkdir(parents=True, exist_ok=True)
    if not as_directory and path.exists() and not path.is_file():  # a device or a pipe
        _write_chunks(path, corpus_writer.write_corpus(records, write_context, zipped))
        return
    with create_temporary_directory(path.parent, export.context.workspace.directory) as temporary_directory:
        temporary_path = temporary_directory / "export"
        if as_directory:
            temporary_path.mkdir()
            for name, chunks in corpus_writer.write_corpus_files(records, write_context):
                _write_chunks(temporary_path / name, chunks)
            path.mkdir(exist_ok=True)
            for child in list(temporary_path.iterdir()):
                child.rename(path / child.name)
        else:
            _write_chunks(temporary_path, corpus_writer.write_corpus(records, write_context, zipped))
            temporary_path.replace(path)


def _validate_filters(export: ExportRequest) -> None:
    """Raise if one criterion alone matches no sentence, so that a typo does not produce an empty export."""
    context, criteria = export.context, export.selection
    unfiltered = SentenceFilter(statuses=(), release=criteria.release)
    filters = {
        f"type {entity_type}": replace(unfiltered, types=(entity_type,))
        for entity_type in criteria.types
        if entity_type not in context.project.types
    }
    filters |= {f"document {name}": replace(unfiltered, documents=(name,)) for name in criteria.documents}
    filters |= {
        f"field {key}={value}": replace(unfiltered, fields={key: value}) for key, value in criteria.fields.items()
    }
    filters |= (
        {f"annotator {criteria.annotator}": replace(unfiltered, annotator=criteria.annotator)}
        if criteria.annotator
        else {}
    )
    filters |= {"sampled": replace(unfiltered, sampled=True)} if criteria.sampled else {}
    for name, selection in filters.items():
        if not any(corpus.iter_records(context, selection)):
            raise InvalidError("No sentence matches the filter “%(filter)s”. Nothing was exported.", filter=name)


def _write_chunks(path: Path, chunks: Iterable[bytes]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        file.writelines(chunks)


def _build_write_context(export: ExportRequest) -> WriteContext:
    write_context = replace(export.write_context, title=export.context.project.name)
    if not (export.features and write_context.format == "crfpp"):
        return write_context
    from webapp.services.experiments import experiments  # slow to import, and most exports do not need it

    return replace(write_context, features=experiments.build_crfpp_features(export.context, export.selection.release))


def _iter_export_records(
    export: ExportRequest, progress: ProgressCallback, *, is_preview: bool = False
) -> Iterator[Record]:
    context, selection = export.context, export.effective_filter
    records = corpus.iter_records(
        context, selection, grouped=not is_preview and (export.write_context.format == "hf" or export.features)
    )
    if export.write_context.suggestions and not selection.release:
        records = _add_suggestions(context, records)
    return (
        records
        if progress is ignore_progress
        else _iter_with_progress(records, corpus.count_sentences(context, selection), progress)
    )


def _iter_with_progress(records: Iterable[Record], total_count: int, progress: ProgressCallback) -> Iterator[Record]:
    for index, record in enumerate(records):
        if not index % 500:
            progress(index / max(total_count, 1))
        yield record


def _add_suggestions(context: ProjectContext, records: Iterable[Record]) -> Iterator[Record]:
    from webapp.services.models import model_manager, pre_annotation  # slow to import, and rarely needed

    for record in records:
        if record.status in _UNFINISHED and not record.suggestions:
            predictions = pre_annotation.pre_annotate(context, record.text).suggestions
            model_manager.schedule_background_work(context)
            record.suggestions = [
                prediction
                for prediction in predictions
                if not any(spans_overlap(prediction, span) for span in record.spans)
            ]
        yield record
