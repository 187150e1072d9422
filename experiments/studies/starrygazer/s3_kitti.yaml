title: KITTI DC, beside supervised methods (StarryGazer's Table S3)
metrics: [rmse, mae, irmse, imae]
recipe: starrygazer/kitti
seeds: [0, 1, 2]
variants:
  guided refiner:
  guided refiner on truth: {model.targets: [truth], model.points: sensor, data.train_on_truth: true, model.augmentation.sensor: 0}
  linear: {recipe: baselines/kitti_linear, command: test}
published:
  StarryGazer: {rmse: 1.061, mae: 0.242}
  CSPN: {rmse: 1.019, mae: 0.279}
  NLSPN: {rmse: 0.741, mae: 0.199}
  CompletionFormer: {rmse: 0.708, mae: 0.203}
small:
  recipe: starrygazer/small
  seeds: [0]
  settings:
    data.kinds: [street]
    data.scenes: [30, 4, 10]
    data.points: range:0.97+lines:32
    model.points: range:0.97+lines:13
  variants:
    guided refiner:
    linear: {model.network: Linear, command: test}
