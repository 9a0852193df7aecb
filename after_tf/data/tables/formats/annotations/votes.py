"""One answer from those of several annotators."""

import statistics
import unicodedata
from collections import Counter
from collections.abc import Sequence
from itertools import chain

from after_tf.data.findings import about_rows
from after_tf.data.tables.formats.annotations.annotated import Answer, Labels


def vote(
    ballots: Sequence[Sequence[Answer]], source: str, rows: Sequence[int], *, average: bool = False
) -> Labels:
    """Each text's commonest answer, and none at a tie; or with `average`, its mean number."""
    spelt: dict[frozenset[str], Answer] = {}
    given = Counter(chain.from_iterable(ballots)).most_common()
    alike = {answer: spelt.setdefault(_folded(answer), answer) for answer, _ in given}
    ballots = [[alike[answer] for answer in ballot] for ballot in ballots]
    answers = [(_mean if average else _commonest)(ballot) for ballot in ballots]
    disputed = [i for i, ballot in enumerate(ballots) if len(set(ballot)) > 1]
    if not disputed:
        return Labels(answers)
    outcome = "the mean is taken" if average else "the commonest answer is taken"
    if ties := sum(answers[i] is None for i in disputed):
        outcome += f", and a tie ({ties:,} of them) is no label"
    shared = sum(len(ballot) > 1 for ballot in ballots)
    statement = (
        f"annotators disagree on {len(disputed):,} of the {shared:,} items that more than one "
        f"of them answered; {outcome}"
    )
    finding = about_rows("annotators_disagree", statement, source, [rows[i] for i in disputed])
    return Labels(answers, (finding,))


def _folded(answer: Answer) -> frozenset[str]:
    return frozenset(unicodedata.normalize("NFKC", label).strip().casefold() for label in answer)


def _commonest(ballot: Sequence[Answer]) -> Answer | None:
    if len(ballot) < 2:
        return ballot[0] if ballot else None
    (first, most), *runners_up = Counter(ballot).most_common(2)
    return None if runners_up and runners_up[0][1] == most else first


def _mean(ballot: Sequence[Answer]) -> Answer | None:
    if len(set(ballot)) < 2:
        return _commonest(ballot)
    return (str(statistics.fmean(float(answer[0]) for answer in ballot)),)
