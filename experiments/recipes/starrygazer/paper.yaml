# As close to the supplement as it allows: Depth Anything V1, SAM on its map, an affine rescale of
# each segment and nothing else, one 5x5 fill, and a plain network. Needs --data.root.
extends: starrygazer/nyu
model:
  init_args:
    network: {class_path: PlainRefiner}
    pairs: {distortion: 0, gaps: fill, fill_passes: 1}
    augmentation: {sensor: 0, distorted_prior: 0}
data:
  init_args:
    prior: depth-anything-v1
    segmenter: {class_path: SamSegmenter}
