# Makes depthsuite/weights/refiner_nyu.safetensors, from last.ckpt. It learns from NYU's training photos and
# 500 fixed points of each, with no dense truth. Needs --data.root.
extends: starrygazer/base
model:
  init_args:
    weights: refiner
    targets: [held_out]
    held_out: {share: [0.15, 0.3], patches: false}
    criterion: {rmse: 0, gradient: 0, typical_error: 0.1, mse: 200}
    lr: 0.0003
    compile: true
    scheduler:
      class_path: WarmupStableDecay
      init_args: {decay_share: 0.9}
data:
  class_path: NYU
  init_args:
    train_points: uniform:500
    prior: compact
    segmenter: null
    crop: [128, 160]
    # A zoom or a turn would round each point to another pixel.
    zoom: [1, 1]
    degrees: 0
    flip: false
    jitter: 0.3
    batch_size: 12
trainer:
  max_steps: 1600
  val_check_interval: 1600
