# Trains the result of shipped/refiner further, with cross-validation, both sides of an edge, larger scenes and
# more of the faults of sensors. Needs --model.weights.
extends: shipped/refiner
model:
  init_args:
    network:
      class_path: GuidedRefiner
      init_args: {cross_validate: true, sides: true}
    augmentation: {sensor: 0.8, sharp_prior: 0.15, distorted_prior: 0.6, depth_camera: 0.55, misplaced_prior: 0.3}
    points: >-
      uniform:0.005..0.01 | uniform:0.005..0.01 | uniform:0.005..0.01 | uniform:0.004..0.04
      | uniform:0.003..0.02+noise:0.001..0.03 | uniform:10..80 | uniform:10..50
      | uniform:0.004..0.04+outliers:0.02..0.1 | uniform:0.004..0.02+strays:0.01..0.08
      | uniform:0.005..0.1 | uniform:0.004..0.05+range:0.6..0.98 | corners:30..250
      | parallax:3..24+lines:18..36+noise:0.001..0.004 | parallax:3..24+lines:18..36+bottom:0.5..1
      | parallax:1..10+lines:3..24+bottom:0.55..1 | lines:6..36+range:0.6..1
      | grid:2..20+holes:0.01..0.3 | dense+holes:0.1..0.6+noise:0.0002..0.004+rounding:0.0005..0.008
    lr: 0.0008
    scheduler:
      class_path: WarmupStableDecay
      init_args: {decay_share: 0.8}
    compile: true
data:
  init_args:
    scenes: [1440, 12, 12]
    kinds: [room, hall, avenue, room, storeroom, hall, room, street, tabletop, room, hall, avenue]
trainer:
  max_steps: 5000
  val_check_interval: 2500
