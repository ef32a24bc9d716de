"""Fine-tune the network on a site's own labels, or rebuild it. Training needs the torch extra."""

from idps.training.job import train
from idps.training.summary import Measure, Summary, Trained

__all__ = ["Measure", "Summary", "Trained", "train"]
