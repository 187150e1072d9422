# NYU with no ground truth. Needs --data.root.
extends: starrygazer/base
data:
  class_path: NYU
  init_args:
    segmenter: {class_path: GraphSegmenter}
