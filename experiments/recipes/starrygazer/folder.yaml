# Your own photos, with synthetic pairs. Needs --data.root.
extends: starrygazer/base
model:
  init_args:
    points: uniform:0.001..0.05 | lines:4..48 | grid:2..16 | dense+holes:0.1..0.6
    lr: 0.0002
data:
  class_path: Folder
  init_args:
    segmenter: {class_path: GraphSegmenter}
    batch_size: 4
trainer:
  max_steps: 2000
  val_check_interval: 100
