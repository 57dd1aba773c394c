# The shipped detector: small batches of windows, which one core can train.
version: 1.0.0
width_px: 448
height_px: 320
window: 2
epochs: 6
steps_per_epoch: 900
batch_size: 10
learning_rate: 0.002
weight_decay: 0.03
averaging: 0.995
own_share: 0.5
mosaic_share: 0.2
