# The real benchmark: `test` scores its validation photos, and `predict` writes a submission.
model:
  class_path: SeeGroup
  init_args:
    network: {class_path: SeeGroupNetwork}
    pretrained: null
data:
  class_path: LayeredDepth
