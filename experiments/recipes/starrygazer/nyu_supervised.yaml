# The supervised bound: the same refiner on ground truth. Needs --data.root.
extends: starrygazer/nyu
model:
  init_args:
    targets: [truth]
    augmentation: {sensor: 0, distorted_prior: 0}
data:
  init_args: {train_on_truth: true}
