"""The learning curve, as a picture."""

import contextlib
import io

from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter

STEPS = "time/total_timesteps"
Row = dict[str, str]
_PANELS = {
    "rollout/success_rate": "Episodes solved",
    "rollout/ep_len_mean": "Moves an episode",
}
_WITH_A_POLICY = {"train/entropy": "Policy entropy (nats)"}
_WITHOUT = {"train/loss": "Loss"}


def curve_png(rows: list[Row], title: str, last_depth: int) -> bytes:
    """The steps that were spent at another depth than the run's `last_depth` are shaded."""
    figure = Figure(figsize=(11, 3.4), layout="constrained")
    figure.suptitle(title)
    shown = _PANELS | (_WITH_A_POLICY if _points(rows, "train/entropy") else _WITHOUT)
    panels = figure.subplots(1, len(shown), sharex=True)
    in_curriculum = [s for s, d in _points(rows, "curriculum/depth") if d not in (0, last_depth)]
    for axes, (key, name) in zip(panels, shown.items(), strict=True):
        known = _points(rows, key)
        steps, values = [step for step, _ in known], [value for _, value in known]
        axes.plot(steps, values, color="#0072b2", marker="." if len(known) < 20 else None)
        if in_curriculum:
            axes.axvspan(0, in_curriculum[-1], color="#e69f00", alpha=0.2, lw=0, label="curriculum")
        axes.set(title=name, xlabel="env steps")
        axes.set_xlim(left=0)
        axes.set_ylim(bottom=0)
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.25)
    panels[0].set_ylim(0, 1.03)
    panels[0].yaxis.set_major_formatter(PercentFormatter(1))
    if in_curriculum:
        panels[0].legend(loc="lower right", frameon=False)
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=110)
    return picture.getvalue()


def _points(rows: list[Row], key: str) -> list[tuple[int, float]]:
    points = []
    for row in rows:
        with contextlib.suppress(KeyError, ValueError):  # the file may have been edited
            points.append((int(row[STEPS]), float(row[key])))
    return points
