# MTSNet on ConeQuest, for a GPU. It has run on simulated cones only, so nothing here is tuned.
phrasings: cones
size_px: 512
epochs: 20
batch_size: 8
learning_rate: 5e-4
backbone_rate: 0.3
