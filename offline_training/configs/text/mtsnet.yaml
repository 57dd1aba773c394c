# MTSNet on AI4Mars, for a GPU. Not tuned.
epochs: 1
steps_per_epoch: 750
batch_size: 32
learning_rate: 1e-3
backbone_rate: 0.3
