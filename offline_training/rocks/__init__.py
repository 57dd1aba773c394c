"""The rock detector: its data, network, losses and export."""
