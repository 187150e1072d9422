# The depth of the closest point. Give it after any completion recipe.
model:
  init_args:
    network: {class_path: Nearest}
data:
  init_args: {prior: null, segmenter: null}
