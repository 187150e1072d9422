# The prior under one affine fit. Give it after any completion recipe.
model:
  init_args:
    network: {class_path: GlobalAffine}
