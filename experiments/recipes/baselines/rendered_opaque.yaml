# The compact prior as the only layer.
extends: seegroup/rendered
model:
  init_args:
    network: {class_path: OpaqueLayer}
    cache_tokens: false
