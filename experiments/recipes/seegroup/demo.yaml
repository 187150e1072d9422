# What `depthsuite demo` trains.
extends: seegroup/rendered_counted
data:
  init_args:
    scenes: [100, 4, 20]
trainer:
  max_steps: 80
