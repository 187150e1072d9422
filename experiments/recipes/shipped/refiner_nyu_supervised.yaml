# The supervised bound on refiner_nyu: the shipped refiner, tuned on NYU's dense truth. Needs --data.root.
extends: starrygazer/nyu_supervised
model:
  init_args:
    weights: refiner
    points: uniform:0.0072  # 500 in a whole frame
    criterion: {rmse: 2.5, gradient: 0.5, typical_error: 0.2}
    lr: 0.0006
    compile: true
    scheduler:
      class_path: WarmupStableDecay
      init_args: {decay_share: 0.9}
data:
  init_args:
    segmenter: null
    crop: [128, 160]
    zoom: [1, 1.15]
    degrees: 0
    flip: false
    jitter: 0.3
    batch_size: 6
trainer:
  max_steps: 3000
  val_check_interval: 3000
