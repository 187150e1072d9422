extends: starrygazer/rendered
model:
  init_args:
    network: {class_path: Nearest}
data:
  init_args: {prior: null, segmenter: null}
