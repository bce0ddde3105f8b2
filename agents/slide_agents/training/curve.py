"""The learning curve, as a picture."""

import io

from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter

from slide_agents.training.logs import STEPS, Row

_PANELS = {
    "rollout/success_rate": "Episodes solved",
    "rollout/ep_len_mean": "Moves an episode",
    "train/entropy": "Policy entropy (nats)",
}


def curve_png(rows: list[Row], title: str) -> bytes:
    figure = Figure(figsize=(11, 3.4), layout="constrained")
    figure.suptitle(title)
    panels = figure.subplots(1, len(_PANELS), sharex=True)
    in_curriculum = [row[STEPS] for row in rows if row.get("curriculum/depth")]
    for axes, (key, name) in zip(panels, _PANELS.items(), strict=True):
        known = [row for row in rows if key in row]
        steps, values = [row[STEPS] for row in known], [row[key] for row in known]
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
