"""Ranks the organisations and places of a corpus by their probability of being metonyms."""

from collections.abc import Iterable, Iterator

import numpy as np

from webapp.domain.records import Record
from webapp.domain.scheme import METONYM_TYPES, METONYMY_FLIP
from webapp.errors import N_
from webapp.learning.crf.tagger import CrfTagger
from webapp.learning.error_detection.disagreement import predict_batches
from webapp.learning.error_detection.findings import Finding, FindingReason

LITERAL_TYPES = ("O", "L")
METONYM_MESSAGE = N_("%(percent)s%% likely to be a metonym.")


def find_metonym_candidates(tagger: CrfTagger, sentences: Iterable[tuple[int, Record]]) -> Iterator[Finding]:
    """Yield a finding for every `O` and `L` span, scored by its probability of being a metonym."""
    type_indices = [tagger.types.index(entity_type) for entity_type in (*METONYM_TYPES, *LITERAL_TYPES)]
    for batch, prediction in predict_batches(tagger, sentences):
        entities = [
            (index, span)
            for index, (_, record) in enumerate(batch)
            for span in record.spans
            if span.type in LITERAL_TYPES
        ]
        if not entities:
            continue
        first_rows, stop_rows = prediction.tokens.find_covering_rows(
            *np.array([(index, span.start, span.end) for index, span in entities]).T
        )
        probabilities = prediction.compute_span_probabilities(first_rows, stop_rows - 1)[type_indices] + 1e-300
        for (index, span), distribution in zip(
            entities, (probabilities / probabilities.sum(0)).T.tolist(), strict=True
        ):
            by_type = dict(zip(METONYM_TYPES, distribution, strict=False))
            probability = sum(by_type.values())
            # A three-type corpus may label by referent, so that a ไทย that signs a treaty is an `O`.
            entity_type = max(
                METONYM_TYPES,
                key=lambda entity_type: (round(by_type[entity_type], 1), entity_type == METONYMY_FLIP[span.type]),
            )
            reason = FindingReason(METONYM_MESSAGE, {"percent": int(probability * 100)})
            yield Finding(
                batch[index][0],
                (span.without_details(),),
                (span.without_details()._replace(type=entity_type),),
                (reason,),
                probability,
            )
