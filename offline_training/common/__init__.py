"""The trainer, evaluator and exporter that every recipe uses."""
