"""The Winnow algorithm of Blum (1997): one specialist per feature, and a weighted vote of the active ones."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

HISTORY_LENGTH = 5  # a specialist votes for the most frequent of the last five labels that it saw
PROMOTION = 3 / 2
DEMOTION = 1 / 2

Specialists = dict[str, tuple[str, float]]  # for each feature, its vote and its weight


def compute_vote_fractions(specialists: Specialists, features: Iterable[str]) -> dict[str, float]:
    """Return each label's fraction of the weighted vote, or an empty dict if no feature has a specialist."""
    votes: dict[str, float] = {}
    for vote, weight in filter(None, map(specialists.get, features)):
        votes[vote] = votes.get(vote, 0.0) + weight
    total = sum(votes.values())
    return {label: weight / total for label, weight in votes.items()} if total else {}


def predict(specialists: Specialists, features: Iterable[str]) -> str | None:
    votes = compute_vote_fractions(specialists, features)
    return max(votes, key=votes.__getitem__, default=None)


def train(examples: Iterable[tuple[Sequence[str], str]], prune_label: str | None = None) -> Specialists:
    """Train in one online pass over (features, label) `examples`. A specialist abstains on its first example.

    A specialist whose only example had `prune_label` is dropped from the result.
    """
    specialists: Specialists = {}
    histories: dict[str, list[str]] = {}
    for features, label in examples:
        multiplier = 1.0 if predict(specialists, features) == label else PROMOTION
        for feature in features:
            if feature not in specialists:
                specialists[feature], histories[feature] = (label, 1.0), [label]
                continue
            (vote, weight), history = specialists[feature], histories[feature]
            history.insert(0, label)  # newest first, so that it wins a tie
            del history[HISTORY_LENGTH:]
            if vote == label:
                specialists[feature] = vote, weight * multiplier
            else:
                specialists[feature] = max(history, key=history.count), weight * DEMOTION
    return {feature: specialist for feature, specialist in specialists.items() if histories[feature] != [prune_label]}


def pack_specialists(specialists: Specialists) -> list[tuple[str, float, list[str]]]:
    """Group the features by (vote, weight) for storage: most specialists share one of a few such pairs."""
    features_by_specialist: defaultdict[tuple[str, float], list[str]] = defaultdict(list)
    for feature, specialist in specialists.items():
        features_by_specialist[specialist].append(feature)
    return [(*specialist, features) for specialist, features in features_by_specialist.items()]


def unpack_specialists(stored: Iterable[tuple[str, float, list[str]]]) -> Specialists:
    specialists: Specialists = {}
    for vote, weight, features in stored:
        specialists.update(dict.fromkeys(features, (vote, weight)))
    return specialists
