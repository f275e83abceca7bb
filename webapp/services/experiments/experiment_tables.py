"""An experiment's results as tables, shared by the page and the text, CSV and LaTeX output."""

import re
import textwrap
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

from webapp.errors import N_
from webapp.formats.common.spreadsheet import Cell, stream_csv
from webapp.learning.experiments.pattern_features import FEATURE_LABELS
from webapp.services.experiments.experiments import Experiment
from webapp.text.answer_patterns import ANSWER_PATTERNS

ExperimentResults = dict[str, Any]
_SAMPLED_CAVEAT = N_(
    "The corpus is large, so this ran on a sample from all through it. On the command line, --sentences takes more."
)
_SPLIT_DOCUMENTS_CAVEAT = N_(
    "There were too few documents to keep each on one side, so they were cut into blocks. "
    "Scores may be a little high, and intervals too narrow."
)
_FEW_DOCUMENTS_CAVEAT = N_("Fewer than ten documents or blocks were tested, so the intervals may be too narrow.")
_SCORE_KEYS = ("precision", "recall", "f1")
_INTERVAL_HEADERS = (N_("Low"), N_("High"))
_SIGNIFICANCE_HEADERS = (N_("Difference in F"), *_INTERVAL_HEADERS, "p")
_LATEX_HEADER_WIDTH = 6  # characters, past which a header wraps between words
_LATEX_SPECIAL = re.compile(r"[%&_#$]")


class ResultTable(NamedTuple):
    title: str
    header: Sequence[str]
    rows: list[list[Cell]]
    note: str = ""

    def get_precision(self, column: int) -> int:
        return 4 if self.header[column] == "p" else 2

    def is_text_column(self, column: int) -> bool:
        return any(isinstance(row[column], str) for row in self.rows)

    def format_rows(self) -> list[list[str]]:
        """Return the header and the rows as strings."""
        return [list(self.header), *([self._format_cell(*cell) for cell in enumerate(row)] for row in self.rows)]

    def _format_cell(self, column: int, cell: Cell) -> str:
        return (
            f"{cell:.{self.get_precision(column)}f}" if isinstance(cell, float) else "" if cell is None else str(cell)
        )


def _get_cells(results: ExperimentResults, *keys: str) -> list[Cell]:
    return [results.get(key) for key in keys]


def _build_score_rows(
    label: str, pattern: str, scores: ExperimentResults, published: ExperimentResults
) -> Iterator[list[Cell]]:
    for entity_type in (*ANSWER_PATTERNS[int(pattern)].types, "ALL"):
        cells = _get_cells(scores[entity_type], "gold", *_SCORE_KEYS, "low", "high")
        yield [label, entity_type, *cells, *_get_cells(published.get(entity_type, {}), *_SCORE_KEYS)]


def _get_significance_cells(results: ExperimentResults) -> list[Cell]:
    return _get_cells(results, "difference", "low", "high", "p")


def _build_pattern_tables(results: ExperimentResults) -> Iterator[ResultTable]:
    rows = [
        row
        for number, scores in results["patterns"].items()
        for row in _build_score_rows(
            f"{number}. {ANSWER_PATTERNS[int(number)].title}", number, scores, results["published"][number]
        )
    ]
    rows += _build_score_rows(N_("5 with parts of speech"), "5", results["parts_of_speech"]["scores"], {})
    rows += _build_score_rows(N_("Naam's tagger"), "5", results["naam"]["5"]["scores"], {})
    header = (N_("Answer pattern"), N_("Type"), N_("Names"), "P", "R", "F", *_INTERVAL_HEADERS)
    yield ResultTable(
        N_("Precision, recall and F by type and pattern"),
        (*header, N_("Paper P"), N_("Paper R"), N_("Paper F")),
        rows,
        N_(
            "Exact match, with counts pooled over the folds. Low and High bound F with 95 per cent confidence. "
            "The paper's figures are its Table 2, on its own corpus."
        ),
    )
    yield ResultTable(
        N_("Paired tests between patterns"),
        (N_("Pattern"), N_("Against"), *_SIGNIFICANCE_HEADERS),
        [[pair["second"], pair["first"], *_get_significance_cells(pair)] for pair in results["comparisons"]],
        N_("Intervals by bootstrap and uncorrected p by approximate randomisation, over documents or blocks."),
    )
    variants = [
        (N_("5 with parts of speech"), 5, results["parts_of_speech"]),
        (N_("Naam's tagger, three types"), 4, results["naam"]["4"]),
        (N_("Naam's tagger"), 5, results["naam"]["5"]),
    ]
    yield ResultTable(
        N_("Beyond the paper"),
        (N_("System"), "F", N_("Against"), *_SIGNIFICANCE_HEADERS),
        [
            [label, variant["scores"]["ALL"]["f1"], baseline, *_get_significance_cells(variant)]
            for label, baseline, variant in variants
        ],
        N_("Naam's tagger learns from the training folds alone, without the starter."),
    )
    if results["ablations"]:
        yield ResultTable(
            N_("Pattern 4 with one feature left out"),
            (N_("Left out"), "F", *_SIGNIFICANCE_HEADERS),
            [
                [FEATURE_LABELS[name], ablation["scores"]["ALL"]["f1"], *_get_significance_cells(ablation)]
                for name, ablation in results["ablations"].items()
            ],
        )


def _build_detail_rows(test: ExperimentResults) -> Iterator[list[Cell]]:
    yield [N_("Type accuracy"), *_get_cells(test | test["type_interval"], "gold", "type_accuracy", "low", "high")]
    yield [N_("Type accuracy, unseen names"), *_get_cells(test["unseen"], "names", "type_accuracy", "low", "high")]
    yield ["F", *_get_cells(test | test["interval"], "gold", "f1", "low", "high")]
    for entity_type in ANSWER_PATTERNS[2].types:
        yield [f"F, {entity_type}", *_get_cells(test["types"][entity_type], "gold", "f1", "low", "high")]


def _build_winnow_tables(results: ExperimentResults) -> Iterator[ResultTable]:
    feature_sets, splits = (
        {"paper": N_("The paper's"), "extended": N_("Extended")},
        {"train": N_("Training"), "test": N_("Test")},
    )
    published: ExperimentResults = {"paper": results["published"], "extended": {}}
    metric_keys = ("gold", "candidate_recall", "type_accuracy", *_SCORE_KEYS)
    header = (N_("Features"), "K", N_("Sentences"), N_("Names"), N_("Among candidates"), N_("Type accuracy"))
    yield ResultTable(
        N_("Winnow, trained on four fifths and tested on the last"),
        (*header, "P", "R", "F", N_("Published accuracy")),
        [
            [
                label,
                results[name]["method"]["k"],
                split_label,
                *_get_cells(results[name][split], *metric_keys),
                published[name].get(split),
            ]
            for name, label in feature_sets.items()
            for split, split_label in splits.items()
        ],
        N_(
            "Three types. Type accuracy is given the right boundaries; P, R and F are end to end, by exact match. "
            "The paper does not define its accuracy, so it is not directly comparable with any of these."
        ),
    )
    yield ResultTable(
        N_("The test figures in detail"),
        (N_("Features"), N_("Measure"), N_("Names"), N_("Score"), *_INTERVAL_HEADERS),
        [[label, *row] for name, label in feature_sets.items() for row in _build_detail_rows(results[name]["test"])],
        N_("Low and High bound a figure with 95 per cent confidence. An unseen name is none of the training names."),
    )
    yield ResultTable(
        N_("Test names among the candidates, by K"),
        ("K", N_("Among candidates"), N_("Candidates a sentence")),
        [_get_cells(row, "k", "candidate_recall", "per_sentence") for row in results["coverage"]],
        N_("K is the number of words that a candidate may take on either side of its core."),
    )


def list_caveats(results: ExperimentResults) -> list[str]:
    """Return the messages on how the corpus limits the validity of `results`."""
    corpus = results["corpus"]
    conditions = {
        _SAMPLED_CAVEAT: corpus["sentences"] < corpus["finished"],
        _SPLIT_DOCUMENTS_CAVEAT: not corpus["whole_groups"],
        _FEW_DOCUMENTS_CAVEAT: corpus["whole_groups"] and corpus.get("groups", 10) < 10,
    }
    return [caveat for caveat, applies in conditions.items() if applies]


def describe_experiment(experiment: Experiment, results: ExperimentResults) -> str:
    """Return the paper, the evaluation split, the corpus size and the caveats, for output that leaves the page."""
    corpus = results["corpus"]
    if experiment == Experiment.PATTERNS:
        setup = (
            "Method of Tirasaroj and Aroonmanakun (2011), The Effect of Answer Patterns for Supervised Named Entity "
            f"Recognition in Thai. {corpus['folds']}-fold cross-validation on {corpus['sentences']:,} sentences "
            f"({corpus['words']:,} words, {corpus['names']:,} names)."
        )
    else:
        setup = (
            "Method of Charoenpornsawat, Kijsirikul and Meknavin (1998), Feature-based Proper Name Identification in "
            f"Thai. Of {corpus['sentences']:,} sentences, {corpus['train']:,} were for training and "
            f"{corpus['test']:,} for the test."
        )
    return " ".join([setup, *list_caveats(results)])


def build_tables(experiment: Experiment, results: ExperimentResults) -> list[ResultTable]:
    return list(_build_pattern_tables(results) if experiment == Experiment.PATTERNS else _build_winnow_tables(results))


def render_csv(tables: Sequence[ResultTable], description: str) -> bytes:
    """Render each table under its title, followed by an empty row. The last row is `description`."""
    rows: list[Sequence[Cell]] = []
    for table in tables:
        rows += [[table.title], table.header, *table.rows, *([[table.note]] if table.note else []), []]
    return b"".join(stream_csv([*rows, [description]]))


def _escape_latex(text: str) -> str:
    return _LATEX_SPECIAL.sub(r"\\\g<0>", text).replace("--", "-{}-").replace("–", "--")


def _format_latex_row(cells: Iterable[str]) -> str:
    return " & ".join(cells) + r" \\"


def _wrap_latex_header(header: str, alignment: str) -> str:
    lines = textwrap.wrap(header, _LATEX_HEADER_WIDTH, break_long_words=False)
    return rf"\shortstack[{alignment}]{{{r'\\'.join(rf'\strut {line}' for line in lines)}}}"


def _render_latex_tabular(table: ResultTable) -> list[str]:
    """Return the lines of a `tabular` that fits the 345 pt text width of an A4 article."""
    header, *rows = ([_escape_latex(cell) for cell in row] for row in table.format_rows())
    alignments = ["l" if table.is_text_column(column) else "r" for column in range(len(header))]
    body = [_format_latex_row(row) for row in rows]
    if table.is_text_column(0) and len({row[0] for row in rows}) < len(rows):
        # A label that several rows repeat becomes a heading above them, which saves the widest column.
        (group_header, *header), alignments, body = header, alignments[1:], []
        for label, group in groupby(rows, itemgetter(0)):
            body.append(
                _format_latex_row([rf"\multicolumn{{{len(header)}}}{{l}}{{\textit{{{group_header}: {label}}}}}"])
            )
            body += [_format_latex_row(row[1:]) for row in group]
    header_row = _format_latex_row(map(_wrap_latex_header, header, alignments, strict=True))
    begin = rf"\begin{{tabular}}{{{''.join(alignments)}}}"
    return [begin, r"\hline", header_row, r"\hline", *body, r"\hline", r"\end{tabular}"]


def render_latex(tables: Sequence[ResultTable], description: str) -> str:
    """Render `tables` as LaTeX that needs no package. Each caption ends with `description`, so a table stands alone."""
    lines = []
    for table in tables:
        caption = _escape_latex(" ".join(filter(None, [f"{table.title}.", table.note, description])))
        lines += [r"\begin{table*}", r"\centering\scriptsize\setlength{\tabcolsep}{4pt}", *_render_latex_tabular(table)]
        lines += [rf"\caption{{{caption}}}", r"\end{table*}", ""]
    return "\n".join(lines)


def render_text(tables: Sequence[ResultTable], description: str) -> str:
    lines = []
    for table in tables:
        rows = table.format_rows()
        format_specs = [
            f"{'<' if table.is_text_column(index) else '>'}{max(map(len, column))}"
            for index, column in enumerate(zip(*rows, strict=True))
        ]
        lines += [table.title, *("  ".join(map(format, row, format_specs, strict=False)).rstrip() for row in rows)]
        lines += [table.note, ""] if table.note else [""]
    return "\n".join([*lines, description, ""])


RENDERERS: dict[str, Callable[[Sequence[ResultTable], str], str | bytes]] = {
    "text": render_text,
    "csv": render_csv,
    "latex": render_latex,
}


def render_results(experiment: Experiment, results: ExperimentResults, output_format: str) -> str | bytes:
    """Render the tables and the description of `results`. `output_format` is a key of `RENDERERS`."""
    return RENDERERS[output_format](build_tables(experiment, results), describe_experiment(experiment, results))
