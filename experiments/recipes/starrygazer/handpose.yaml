# Rendered Handpose with no ground truth, on the person only. Needs --data.root.
extends: starrygazer/base
model:
  init_args:
    augmentation: {sensor: 0}
data:
  class_path: RenderedHandpose
  init_args:
    segmenter: {class_path: GraphSegmenter}
