# The siamese Swin-T at the budget of the ablation in docs/training.md.
backbone: swin_tiny_patch4_window7_224.ms_in1k
decoder_width: 128
epochs: 3
steps_per_epoch: 200
batch_size: 32
learning_rate: 3e-4
siamese: true
final_label_weight: 0.5
