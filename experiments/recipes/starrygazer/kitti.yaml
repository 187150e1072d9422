# KITTI DC with no ground truth; pairs are sampled through each frame's real lidar mask.
# Needs --data.root.
extends: starrygazer/base
model:
  init_args:
    points: sensor+ghosts:0.05..0.5
data:
  class_path: KittiDC
  init_args:
    segmenter: {class_path: GraphSegmenter}
    batch_size: 4
