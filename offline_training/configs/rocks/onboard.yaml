# The onboard network, for a GPU.
epochs: 8
steps_per_epoch: 800
batch_size: 48
learning_rate: 0.003
weight_decay: 0.05
averaging: 0.99
own_share: 0.36
