"""The terrain segmentation recipe."""
