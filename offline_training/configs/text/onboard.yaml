# The onboard text model, from the terrain model that --start names.
network: onboard
epochs: 1
steps_per_epoch: 800
batch_size: 32
learning_rate: 5e-3
backbone_rate: 0.02
text_noise: 1.75
