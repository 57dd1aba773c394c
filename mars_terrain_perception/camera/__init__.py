"""Camera models, calibration and image files, and rectification."""
