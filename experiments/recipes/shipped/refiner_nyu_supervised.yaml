# The bound on refiner_nyu: the same start, with NYU's dense truth. Its weights do not ship. Needs --data.root.
extends: starrygazer/nyu_supervised
model:
  init_args:
    weights: refiner
    points: uniform:0.0072
    lr: 0.0005
data:
  init_args:
    prior: compact
    segmenter: null
    crop: [128, 160]
    zoom: [0.9, 1.2]
    jitter: 0.3
    batch_size: 6
trainer:
  max_steps: 2000
  val_check_interval: 500
