# The onboard network on two cores, from labels alone. docs/training.md lists every key.
epochs: 12
