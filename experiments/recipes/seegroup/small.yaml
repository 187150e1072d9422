# The small form of the ablations.
extends: seegroup/rendered
data:
  init_args:
    scenes: [600, 4, 50]
trainer:
  max_steps: 100
