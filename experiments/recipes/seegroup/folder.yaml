# Fine-tune the shipped layered model on your own photos and their true layers.
model:
  class_path: SeeGroup
  init_args:
    network:
      class_path: CompactLayers
      init_args: {threshold: 0.4}
    weights: compact_layers
    criterion: {class_path: OrderedLayersLoss}
    optimizer: {class_path: Muon}
    scheduler: {class_path: WarmupStableDecay}
    lr: 0.0003
    encoder_lr: null
data:
  class_path: LayeredFolder
trainer:
  max_steps: 500
  gradient_clip_val: 1.0
  val_check_interval: 100
  check_val_every_n_epoch: null
