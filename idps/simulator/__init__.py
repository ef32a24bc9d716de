"""Seeded pictures of magnified oesophageal mucosa, with exact truth."""

from idps.simulator.frames import simulate
from idps.simulator.impostors import IMPOSTORS, simulate_impostor
from idps.simulator.scene import Scene, SimulatedFrame

__all__ = ["IMPOSTORS", "Scene", "SimulatedFrame", "simulate", "simulate_impostor"]
