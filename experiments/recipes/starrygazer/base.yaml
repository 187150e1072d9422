# What the StarryGazer recipes share: the default refiner, trained on synthetic pairs.
model:
  class_path: StarryGazer
  init_args:
    network: {class_path: GuidedRefiner}
    points: uniform:500
trainer:
  max_steps: 50000
  val_check_interval: 2000
  check_val_every_n_epoch: null
