# The compact prior as the only layer. Give it after any layered recipe.
model:
  init_args:
    network: {class_path: OpaqueLayer}
    cache_tokens: false
