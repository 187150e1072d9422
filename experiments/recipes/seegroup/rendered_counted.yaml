# Our variant: a weight for each component, and the whole Poisson likelihood.
extends: seegroup/rendered
model:
  init_args:
    network:
      init_args: {outputs: counted}
