# Makes depthsuite/weights/compact_prior.safetensors.
model:
  class_path: CompactPriorModule
  init_args:
    network: {class_path: CompactDepth}
    cache_tokens: true
data:
  class_path: RenderedScenes
  init_args:
    scenes: [5000, 40, 30]
    size: [294, 392]
    prior: null
    segmenter: null
    crop: null
    train_on_truth: true
trainer:
  max_steps: 2500
