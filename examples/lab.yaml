extends: starrygazer/base
model:
  init_args:
    network: {class_path: lab.Mine, init_args: {width: 16}}
    criterion: {class_path: lab.Loss}
    optimizer: {class_path: torch.optim.AdamW, init_args: {weight_decay: 0.01}}
    lr: 0.002
    points: uniform:0.04
data:
  class_path: lab.Captures
  init_args: {root: captures, prior: compact, crop: [80, 112], batch_size: 4}
trainer:
  max_steps: 100
  val_check_interval: 50
