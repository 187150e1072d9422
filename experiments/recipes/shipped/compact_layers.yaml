# Makes depthsuite/weights/compact_layers.safetensors, from last.ckpt.
extends: seegroup/rendered_counted
trainer:
  max_steps: 2500
