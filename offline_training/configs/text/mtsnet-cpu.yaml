# MTSNet on AI4Mars at a budget for one CPU core: that of the ablation in docs/text-model.md.
size_px: 128
epochs: 1
steps_per_epoch: 1000
batch_size: 4
learning_rate: 6e-4
backbone_rate: 0.3
