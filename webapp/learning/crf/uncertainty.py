"""The utility of annotating a sentence, from the CRF's marginal probabilities."""

import re

import numpy as np

from webapp.learning.crf.tagger import CrfTagger

SENTENCE_COST_OVERHEAD = 20  # the cost of opening a sentence, in characters read
METONYM_BONUS = 1.0

_THAI_RUN = re.compile("[ก-๎]+")


def compute_utilities(tagger: CrfTagger, texts: list[str], *, use_cache: bool = False) -> list[float]:
    """Return each text's expected number of wrong tags and metonyms, per character of annotation cost."""
    prediction = tagger.run_inference(texts, use_cache=use_cache)
    tags, marginals = prediction.tags, prediction.posterior.marginals
    opens_metonym = tags.opens_entity & tags.is_metonym
    # Entropy, query by committee, density weighting and even the true errors select no better than these marginals.
    gains = 1 - marginals.max(1) + METONYM_BONUS * marginals[:, opens_metonym].sum(1)
    costs = np.array([len(text) + SENTENCE_COST_OVERHEAD for text in texts])
    # English and URLs have the highest uncertainty, and teach the model little Thai.
    thai_fractions = np.array([sum(map(len, _THAI_RUN.findall(text))) / (len(text) or 1) for text in texts])
    return list(
        (
            np.bincount(prediction.tokens.sentence_indices, gains, len(texts)) * (0.02 + thai_fractions**2) / costs
        ).tolist()
    )
