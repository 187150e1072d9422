# Makes depthsuite/weights/compact_layers.safetensors.
extends: seegroup/rendered_counted
trainer:
  max_steps: 2500
