# A few minutes on one core for MarsData. Small rocks come out coarser.
size_px: 384
batch_size: 8
tune_steps: 100
judge_boxes: 1024
judge_batch_size: 48
prefer_steps: 40
