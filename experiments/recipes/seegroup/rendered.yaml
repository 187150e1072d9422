# The paper's outputs and loss at a size that trains on a CPU: a narrow head on frozen DINOv2-S.
model:
  class_path: SeeGroup
  init_args:
    network:
      class_path: SeeGroupNetwork
      init_args:
        encoder: small
        frozen_encoder: facebook/dinov2-small
        widths: [32, 48, 96, 96, 32]
        hidden: 8
        coarse: true
        short_side: 168
    pretrained: null
    optimizer: {class_path: Muon}
    scheduler: {class_path: WarmupStableDecay}
    lr: 0.001
    encoder_lr: null
    cache_tokens: true
data:
  class_path: RenderedLayers
  init_args:
    scenes: [3000, 20, 100]
    augment: false
    batch_size: 4
trainer:
  max_steps: 400
  val_check_interval: 500
  check_val_every_n_epoch: null
