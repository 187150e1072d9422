# The frozen monocular model inside the shipped layered model: compact, trained further on larger scenes.
extends: shipped/compact_prior
model:
  init_args:
    weights: compact_prior
    lr: 0.001
    scheduler:
      class_path: WarmupStableDecay
      init_args: {decay_share: 0.8}
data:
  init_args:
    scenes: [2400, 24, 30]
    first_scene: 10000
    kinds: [room, hall, storeroom, hall, room, avenue, hall, room, storeroom, hall, street, tabletop]
    batch_size: 6
trainer:
  max_steps: 2800
  val_check_interval: 700
  check_val_every_n_epoch: null
