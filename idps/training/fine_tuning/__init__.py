"""Fine-tune the network on a site's own labels."""
