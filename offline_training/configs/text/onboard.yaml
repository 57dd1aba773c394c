# The shipped text model, on the frozen trunk of the terrain model that --start names.
network: onboard
epochs: 1
steps_per_epoch: 1600
batch_size: 6
learning_rate: 5e-3
backbone_rate: 0
text_noise: 1.75
