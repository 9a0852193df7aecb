"""Plots as `data:` addresses of SVG images.

No text of the user's goes into one: matplotlib lacks most scripts' fonts and reads `$` as maths.
"""

import base64
import contextlib
import dataclasses
import io
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import matplotlib.colors
import matplotlib.style
import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from after_tf.evaluation.calibration import Reliability

_BLUE, _ORANGE, _GREY = "#2563b0", "#c2570c", "#8791a0"
_COLOURS = (_BLUE, _ORANGE, "#15803d", "#9333ea", "#db2777", "#0e9aa7", "#a16207", "#1b2330")
_SCATTERED_ROWS = 3000
_CURVE_POINTS = 100
_STYLE = {
    "font.size": 9,
    "text.color": "#384252",
    "axes.edgecolor": "#c5ccd6",
    "axes.labelcolor": "#384252",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#edf0f4",
    "xtick.color": "#5b6575",
    "ytick.color": "#5b6575",
    "legend.frameon": False,
    "svg.hashsalt": "after_tf",  # The same plot gives the same bytes.
}


def curves(
    history: Sequence[Mapping[str, float]],
    lines: Mapping[str, str],
    selected_step: int | None,
    chance: float | None = None,
) -> str:
    """Plots the history keys in `lines` under their names, smoothing the training figures."""
    with _axes("update", height=2.7) as axes:
        for key, name in lines.items():
            points = np.array([(r["step"], r[key]) for r in history if key in r]).reshape(-1, 2)
            if key.startswith("dev_"):
                axes.plot(*points.T, "o-", color=_ORANGE, markersize=3.5, label=name)
            elif len(points):
                runs = np.array_split(points, min(len(points), _CURVE_POINTS))
                means = np.array([run.mean(axis=0) for run in runs])
                marker = "." if len(means) < 10 else ""
                axes.plot(*means.T, color=_BLUE, linewidth=1.3, marker=marker, label=name)
        if chance is not None:
            axes.axhline(chance, color=_GREY, linestyle=":", label="chance")
        if selected_step:
            axes.axvline(selected_step, color=_GREY, linestyle="--", linewidth=1, label="selected")
        axes.set_xlim(left=0)
        axes.xaxis.set_major_locator(ticker.MaxNLocator(5, integer=True))
        _legend(axes)
        return _address(axes)


def reliability_plot(after: Reliability, before: Reliability | None) -> str:
    """A dot's area grows with its bin's share of the answers."""
    with _axes("stated probability", "observed frequency") as axes:
        axes.axline((1, 1), slope=1, color=_GREY, linestyle=":")
        series = [(before, _ORANGE, "before scaling"), (after, _BLUE, "after scaling")]
        for bins, colour, name in series:
            if bins:
                axes.plot(bins.stated, bins.observed, color=colour, linewidth=1.2, label=name)
                areas = 6 + 250 * bins.counts / bins.counts.sum()
                axes.scatter(bins.stated, bins.observed, areas, colour, alpha=0.7, linewidths=0)
        axes.set(xlim=(0, 1.05), ylim=(-0.03, 1.05))
        if before:
            _legend(axes)
        return _address(axes)


def precision_by_share(
    shares: np.ndarray,
    precisions: np.ndarray,
    promised: float | None,
    accepted: Mapping[str, Any] | None,
) -> str:
    """`accepted` is that part of the split's entry, and is marked with a dot."""
    with _axes("share of answers accepted", "precision", height=3) as axes:
        axes.plot(shares, precisions, color=_BLUE, lw=1.4, marker="." if len(shares) < 10 else "")
        if promised:
            axes.axhline(promised, color=_GREY, linestyle=":")
        if accepted and accepted["rows"]:
            axes.plot(accepted["share"], accepted["precision"], "o", color=_ORANGE)
        # One early mistake would otherwise flatten the rest.
        least = min(precisions[shares >= 0.05].min(), promised or 1, 0.98)
        margin = (1 - least) / 12
        axes.set(xlim=(0, 1.02), ylim=(least - margin, 1 + margin))
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter(ticker.FuncFormatter(lambda share, _: f"{100 * share:.4g}%"))
        return _address(axes)


def heat_map(counts: np.ndarray) -> str:
    """A confusion matrix with classes numbered from 1, each row shaded by its own shares."""
    with _axes("predicted class", "labelled class") as axes:
        shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
        edge = len(counts) + 0.5
        image = axes.imshow(
            shares,
            cmap="Blues",
            norm=matplotlib.colors.PowerNorm(0.5, 0, 1),
            extent=(0.5, edge, edge, 0.5),
            interpolation="none" if len(counts) < 300 else "antialiased",
        )
        axes.grid(False)
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_locator(ticker.MaxNLocator(8, integer=True))
        axes.figure.colorbar(image, shrink=0.7, label="share of the row")
        return _address(axes)


def scatter(labels: np.ndarray, values: np.ndarray) -> str:
    """A long split is sampled."""
    with _axes("label", "prediction") as axes:
        rows = np.random.default_rng(0).permutation(len(labels))[:_SCATTERED_ROWS]
        alpha = 0.3 if len(rows) > 200 else 0.8
        axes.scatter(labels[rows], values[rows], 12, _BLUE, alpha=alpha, lw=0, rasterized=True)
        axes.axline((float(labels[0]),) * 2, slope=1, color=_GREY, linestyle=":")
        return _address(axes)


def score_by_lambda(trials: Sequence[Mapping[str, Any]], label: str) -> str:
    """A line for each learning rate, with the lambdas evenly spaced."""
    weights = sorted({trial["domain_weight"] for trial in trials})
    rates = sorted({trial["learning_rate"] for trial in trials})
    with _axes("lambda", label) as axes:
        for index, rate in enumerate(rates):
            points = sorted(
                (
                    weights.index(trial["domain_weight"]),
                    trial["dev"]["mean"],
                    trial["dev"]["sd"] or 0,
                )
                for trial in trials
                if trial["learning_rate"] == rate
            )
            places, means, deviations = np.transpose(points)
            places += (index - (len(rates) - 1) / 2) * 0.2 / len(rates)
            axes.errorbar(
                places, means, deviations, marker="o", ms=4, lw=1.2, label=f"rate {rate:g}"
            )
        axes.set_xticks(range(len(weights)), [f"{weight:g}" for weight in weights])
        _legend(axes)
        return _address(axes)


@dataclasses.dataclass(frozen=True)
class LineStyle:
    """The page draws the legend, as it holds the user's names."""

    colour: str
    dashes: tuple[int, ...]


def line_styles(names: Sequence[str], baseline: str) -> dict[str, LineStyle]:
    styles = {baseline: LineStyle(_GREY, (1, 2))}
    for index, name in enumerate(name for name in names if name != baseline):
        lap, colour = divmod(index, len(_COLOURS))
        styles[name] = LineStyle(_COLOURS[colour], (2 + 2 * lap, 2) if lap else ())
    return styles


def score_by_labels(
    lines: Sequence[tuple[LineStyle, Sequence[Mapping[str, Any]]]], metric: str, label: str
) -> str:
    """Each line is a model's entries, whose band spans the seeds."""
    with _axes("labels", label) as axes:
        for style, entries in lines:
            scored = [entry for entry in entries if metric in entry]
            sizes = [entry["size"] for entry in scored]
            mean, low, high = ([e[metric][key] for e in scored] for key in ("mean", "low", "high"))
            axes.fill_between(sizes, low, high, color=style.colour, alpha=0.15, linewidth=0)
            axes.plot(sizes, mean, "o", color=style.colour, ms=3, lw=1.4, ls=(0, style.dashes))
        sizes = sorted({entry["size"] for _, entries in lines for entry in entries})
        axes.set_xscale("log")
        axes.minorticks_off()
        rotation = 45 if len(sizes) > 7 else 0
        axes.set_xticks(sizes, [f"{size:,}" for size in sizes], rotation=rotation)
        return _address(axes)


@contextlib.contextmanager
def _axes(x: str, y: str = "", height: float = 3.6) -> Iterator[Axes]:
    with matplotlib.style.context(["default", _STYLE]):
        yield Figure((4.2, height), layout="constrained").add_subplot(xlabel=x, ylabel=y)


def _legend(axes: Axes) -> None:
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=3, borderaxespad=0)


def _address(axes: Axes) -> str:
    image = io.BytesIO()
    unsigned = dict.fromkeys(("Date", "Creator", "Format", "Type"))
    axes.figure.figure.savefig(image, format="svg", dpi=200, metadata=unsigned)
    return f"data:image/svg+xml;base64,{base64.b64encode(image.getvalue()).decode()}"
