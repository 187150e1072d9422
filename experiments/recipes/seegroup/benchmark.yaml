# Train on LayeredDepth-Syn, then test on the real benchmark's validation photos.
extends: seegroup/syn
data:
  init_args: {test_on_real: true}
