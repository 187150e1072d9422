title: NYU, beside supervised methods (StarryGazer's Table S2)
metrics: [rmse, rel, mae]
recipe: starrygazer/nyu
seeds: [0, 1, 2]
variants:
  guided refiner:
  plain refiner: {model.network: PlainRefiner, model.pairs.distortion: 0}
  paper recipe: {recipe: starrygazer/paper}
  guided refiner on truth: {recipe: starrygazer/nyu_supervised}
  linear: {recipe: baselines/nyu_linear, command: test}
published:
  StarryGazer: {rmse: 0.171, rel: 0.039}
  CSPN: {rmse: 0.117, rel: 0.016}
  NLSPN: {rmse: 0.092, rel: 0.012}
  CompletionFormer: {rmse: 0.090, rel: 0.012}
small:
  recipe: starrygazer/small
  seeds: [0]
  variants:
    guided refiner:
    plain refiner: {model.network: PlainRefiner, model.pairs.distortion: 0}
    guided refiner on truth: {model.targets: [truth], data.train_on_truth: true, model.augmentation.sensor: 0}
    linear: {model.network: Linear, command: test}
