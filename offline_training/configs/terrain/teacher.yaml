# The onboard network's teacher, for a GPU.
backbone: vit_small_patch14_dinov2.lvd142m
backbone_px: 392
decoder_width: 128
epochs: 8
steps_per_epoch: 200
batch_size: 32
learning_rate: 1e-3
backbone_rate: 0.05
weight_decay: 0.05
siamese: true
consistency: 0.5
final_label_weight: 0.7
least_share: 0.08
