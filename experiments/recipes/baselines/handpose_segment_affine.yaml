extends: starrygazer/handpose
model:
  init_args:
    network: {class_path: SegmentAffine}
