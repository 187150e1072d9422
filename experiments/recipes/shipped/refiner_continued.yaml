# The second stage of the shipped refiner. Give it the result of shipped/refiner as --model.weights.
extends: shipped/refiner
model:
  init_args:
    network:
      class_path: GuidedRefiner
      init_args: {context: true}
    augmentation:
      sensor: 0.85
      sharp_prior: 0.12
      distorted_prior: 0.6
      depth_camera: 0.6
      misplaced_prior: 0.3
      flattened: 0.07
      shade: 0.2
      lidar: 0.7
      sharp_edges: 0.22
    points: >-
      uniform:0.005..0.01 | uniform:0.005..0.01 | uniform:0.005..0.01 | uniform:0.005..0.01 | uniform:0.005..0.01
      | uniform:0.004..0.1 | uniform:0.003..0.02+noise:0.001..0.03 | uniform:10..80 | uniform:15..60
      | uniform:0.004..0.04+outliers:0.02..0.1 | uniform:0.004..0.02+strays:0.01..0.08
      | uniform:0.004..0.05+range:0.6..0.98 | corners:30..250 | lines:4..30+bottom:0.55..1
      | lines:5..16 | lines:6..24 | uniform:8..30
      | grid:2..20+holes:0.01..0.2 | grid:6..18
      | dense+holes:0.1..0.6+noise:0.0002..0.004+rounding:0.0005..0.008 | dense+holes:0.15..0.5+rounding:0.001..0.01
    criterion: {uncertainty: 0.1}
    lr: 0.0008
    scheduler:
      class_path: WarmupStableDecay
      init_args: {decay_share: 0.8}
data:
  init_args:
    scenes: [2400, 12, 12]
    kinds: [room, hall, avenue, room, storeroom, hall, room, street, tabletop, room, hall, avenue]
trainer:
  max_steps: 11000
  val_check_interval: 2200
