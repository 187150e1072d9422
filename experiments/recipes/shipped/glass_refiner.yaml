# Makes depthsuite/weights/glass_refiner.safetensors, from last.ckpt.
model:
  class_path: GlassCompletion
  init_args:
    network: {class_path: GlassRefiner}
    points: >-
      dense | dense | dense | dense+holes:0.02..0.3 | dense+holes:0.02..0.3
      | uniform:0.01..0.5 | uniform:0.01..0.1 | lines:8..40
    criterion: {rmse: 1.0, gradient: 0.7, uncertainty: 0.1, typical_error: 0.06}
    scheduler:
      class_path: WarmupStableDecay
      init_args: {decay_share: 0.8}
data:
  class_path: RenderedScenes
  init_args:
    scenes: [2400, 40, 100]
    first_scene: 100000
    kinds: [glass_vessels, glass_front, glass_room, glass_vessels, glass_front, glass_tabletop, glass_vessels, glass_front]
    size: [132, 176]
    prior: null
    segmenter: null
    train_on_truth: true
    points: dense
    crop: [120, 160]
    zoom: [0.92, 1.35]
    degrees: 8
    batch_size: 8
trainer:
  max_steps: 5000
  val_check_interval: 1000
  check_val_every_n_epoch: null
