# The onboard network with DINOv2 beside its encoder. It labels frames, and is too slow to ship.
backbone: vit_small_patch14_dinov2.lvd142m
epochs: 1
steps_per_epoch: 1600
batch_size: 24
learning_rate: 0.002
backbone_rate: 0.015
weight_decay: 0.05
averaging: 0.98
own_share: 0.55
mosaic_share: 0.25
