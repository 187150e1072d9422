# Synthetic pairs from rendered photos, with no ground truth. Trains in minutes on a CPU.
extends: starrygazer/base
model:
  init_args:
    points: uniform:0.003..0.02
data:
  class_path: RenderedScenes
  init_args:
    scenes: [600, 20, 30]
    first_scene: 100000
    prior: compact
    segmenter: {class_path: GraphSegmenter}
    crop: [128, 160]
    batch_size: 6
trainer:
  max_steps: 600
  val_check_interval: 200
