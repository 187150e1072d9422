# The small form of the studies.
extends: starrygazer/rendered
data:
  init_args:
    scenes: [100, 6, 30]
    kinds: [room]
    crop: [96, 128]
    batch_size: 4
trainer:
  max_steps: 120
