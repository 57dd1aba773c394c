# A few minutes on one core for MarsData. Small rocks come out coarser.
size_px: 320
batch_size: 8
tune_steps: 100
judge_boxes: 768
judge_steps: 240
judge_batch_size: 32
prefer_steps: 40
