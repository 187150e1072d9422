# The first stage of the shipped refiner, from rendered ground truth.
model:
  class_path: StarryGazer
  init_args:
    network: {class_path: GuidedRefiner}
    targets: [truth]
    augmentation: {sensor: 0.8, sharp_prior: 0.25, distorted_prior: 0.6}
    points: >-
      uniform:0.005..0.01 | uniform:0.005..0.01 | uniform:0.004..0.04 | uniform:0.003..0.02+noise:0.001..0.02
      | uniform:10..80 | uniform:10..40 | uniform:0.004..0.04+outliers:0.02..0.1
      | uniform:0.005..0.1 | uniform:0.004..0.1+range:0.6..0.98 | corners:30..250
      | lines:12..36+ghosts:0.1..0.6+noise:0.001..0.004 | lines:3..24+bottom:0.55..1+ghosts:0.02..0.4
      | grid:2..16+holes:0.01..0.3 | dense+holes:0.1..0.6+noise:0.0005..0.004
data:
  class_path: RenderedScenes
  init_args:
    scenes: [3000, 20, 30]
    first_scene: 100000
    prior: compact
    segmenter: null
    train_on_truth: true
    crop: [128, 160]
    zoom: [0.9, 1.5]
    jitter: 0.3
    batch_size: 6
trainer:
  max_steps: 5500
  val_check_interval: 1000
  check_val_every_n_epoch: null
