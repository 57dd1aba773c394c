# Li, Wu, Chen and Ma's siamese Swin-T in full, for a GPU. They give the backbone, the size, the
# optimiser, the rate and the epochs; the rest is our choice.
backbone: swin_tiny_patch4_window7_224.ms_in1k
decoder_width: 128
size_px: 512
epochs: 80
batch_size: 8
learning_rate: 3e-4
siamese: true
final_label_weight: 0.5
