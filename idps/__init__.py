"""Invasion depth of oesophageal squamous cancer from ME-NBI, with its evidence."""
