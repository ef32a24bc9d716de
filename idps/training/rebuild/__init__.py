"""Rebuild the shipped network and frame classifier from simulations and public frames."""
