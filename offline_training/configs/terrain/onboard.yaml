# The onboard network distilled from --teachers, for a GPU.
epochs: 8
steps_per_epoch: 330
batch_size: 32
learning_rate: 2e-3
siamese: true
consistency: 0.5
final_label_weight: 0.5
least_share: 0.08
