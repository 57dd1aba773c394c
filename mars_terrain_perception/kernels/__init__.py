"""The per-pixel work. Stages call a kernels object, and never a kernel itself."""
