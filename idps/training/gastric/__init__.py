"""Train the gastric network from a sheet of findings."""
