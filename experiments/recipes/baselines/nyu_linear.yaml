extends: starrygazer/nyu
model:
  init_args:
    network: {class_path: Linear}
data:
  init_args: {prior: null, segmenter: null}
