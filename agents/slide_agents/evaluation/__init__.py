"""Scoring players against the optimum. Only a trained agent loads torch."""

from slide_agents.evaluation.comparison import Comparison
from slide_agents.evaluation.node_plot import plot_nodes
from slide_agents.evaluation.report import Report, Row
from slide_agents.evaluation.scoring import compare, evaluate
from slide_agents.evaluation.thresholds import steps_to_reach
from slide_agents.protocol.standard import standard_boards
from slide_agents.runs.curves import plot_curves

__all__ = [
    "Comparison",
    "Report",
    "Row",
    "compare",
    "evaluate",
    "plot_curves",
    "plot_nodes",
    "standard_boards",
    "steps_to_reach",
]
