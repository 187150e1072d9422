# The first stage of the shipped layered model, of three. Give NYU's folder as --data.root.
# docs/glass.md gives the flags that start it from the result of shipped/compact_layers_prior.
model:
  class_path: SeeGroup
  init_args:
    network:
      class_path: CompactLayers
      init_args: {threshold: 0.4}
    pretrained: compact_prior
    criterion: {class_path: OrderedLayersLoss}
    optimizer: {class_path: Muon}
    scheduler: {class_path: WarmupStableDecay}
    lr: 0.002
    encoder_lr: null
    cache_tokens: true
data:
  class_path: GlassMix
  init_args:
    scenes: [1500, 100, 25]
    batch_size: 8
trainer:
  max_steps: 1200
  gradient_clip_val: 1.0
  val_check_interval: 1200
  check_val_every_n_epoch: null
