extends: starrygazer/kitti
model:
  init_args:
    network: {class_path: GlobalAffine}
