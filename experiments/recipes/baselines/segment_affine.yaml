# The prior under an affine fit for each segment. Give it after any completion recipe.
model:
  init_args:
    network: {class_path: SegmentAffine}
