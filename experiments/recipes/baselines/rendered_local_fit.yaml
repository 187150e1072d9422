extends: starrygazer/rendered
model:
  init_args:
    network: {class_path: LocalFit}
