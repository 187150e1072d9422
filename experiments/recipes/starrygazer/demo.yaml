# What `depthsuite demo` trains.
extends: starrygazer/small
data:
  init_args:
    scenes: [48, 4, 10]
