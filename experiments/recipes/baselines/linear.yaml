# Linear interpolation between the points. Give it after any completion recipe.
model:
  init_args:
    network: {class_path: Linear}
data:
  init_args: {prior: null, segmenter: null}
