# The paper's model and training, on LayeredDepth-Syn. Batch 4 is for one device.
model:
  class_path: SeeGroup
  init_args:
    network:
      class_path: SeeGroupNetwork
      init_args: {encoder: large}
    pretrained: depth-anything/Depth-Anything-V2-Metric-Hypersim-Large/depth_anything_v2_metric_hypersim_vitl.pth
data:
  class_path: LayeredDepthSyn
trainer:
  max_steps: 250000
  val_check_interval: 5000
  check_val_every_n_epoch: null
