"""What a run says of its threshold: in words, in metrics.json and in a section of its report."""

import re
from collections.abc import Mapping
from typing import Any

from after_tf.evaluation.acceptance import Outcomes
from after_tf.reports import plots
from after_tf.reports.page import render_page
from after_tf.reports.wording import acceptance_sentence, public_name

UNSUPPORTED = "precision_unsupported"
_PLACE = re.compile(
    r'(<section id="scores">.*?</section>)(\s*<section id="handing-over">.*?</section>)?', re.DOTALL
)
_TOP = re.compile(
    rf'(<div class="headline">.*?\n</div>)(\s*<p [^>]*data-name="{UNSUPPORTED}">.*?</p>)?',
    re.DOTALL,
)


def with_acceptance(
    metrics: Mapping[str, Any], acceptance: Mapping[str, Any] | None
) -> dict[str, Any]:
    """A run's metrics, with config.json's `acceptance` and any warning that it calls for."""
    warnings = [each for each in metrics.get("warnings", ()) if each["name"] != UNSUPPORTED]
    if acceptance and acceptance["min_confidence"] is None:
        advice = "Ask for a lower --min_precision with `after-tf threshold`, or improve the model."
        if acceptance["rows_needed"]:
            advice = "Give `after-tf threshold` a larger --dev_file, or a lower --min_precision."
        message = acceptance_sentence(acceptance)
        warnings.append({"name": UNSUPPORTED, "message": message, "advice": advice})
    return {**metrics, "acceptance": acceptance, "warnings": warnings}


def with_section(page: str, metrics: Mapping[str, Any], outcomes: Mapping[str, Outcomes]) -> str:
    """A run's report with this section anew, and with any warning of it under the headline.

    It needs no text, so it can follow a new threshold.

    Args:
        outcomes: Of the splits to plot. The first is the one that the model is judged on.
    """
    acceptance, (name, plotted) = metrics.get("acceptance"), next(iter(outcomes.items()))
    _, rows, right = plotted.curve()
    section = render_page(
        "handing_over.html",
        name=public_name(name),
        cross_validated=metrics[name].get("cross_validated"),
        plot=plots.precision_by_share(
            rows / rows[-1],
            right / rows,
            acceptance and acceptance["min_precision"],
            metrics[name].get("accepted"),
        ),
        acceptance=acceptance,
        sentence=acceptance and acceptance_sentence(acceptance),
        splits=[
            (public_name(n), metrics[n]["accepted"]) for n in outcomes if "accepted" in metrics[n]
        ],
    )
    warning = "".join(
        f"\n{render_page('symptom.html', symptom=each)}"
        for each in metrics["warnings"]
        if each["name"] == UNSUPPORTED
    )
    page = _TOP.sub(lambda found: found[1] + warning, page, count=1)
    return _PLACE.sub(lambda found: f"{found[1]}\n\n{section}", page, count=1)
