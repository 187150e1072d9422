# The prior under a weighted fit around each pixel. Give it after any completion recipe.
model:
  init_args:
    network: {class_path: LocalFit}
