extends: starrygazer/nyu
model:
  init_args:
    network: {class_path: LocalFit}
