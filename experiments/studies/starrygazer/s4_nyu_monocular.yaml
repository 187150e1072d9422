title: NYU, beside monocular models (StarryGazer's Table S4)
metrics: [rmse, delta1, rel]
recipe: starrygazer/nyu
seeds: [0, 1, 2]
variants:
  guided refiner:
  global affine: {recipe: baselines/nyu_global_affine, command: test}
  global affine of ZoeDepth: {recipe: baselines/nyu_global_affine, command: test, data.prior: zoedepth}
published:
  StarryGazer: {rmse: 0.171, delta1: 0.999, rel: 0.039}
  ZoeDepth: {rmse: 0.277, delta1: 0.953, rel: 0.077}
  Metric3D: {rmse: 0.187, delta1: 0.987, rel: 0.045}
  Depth Anything: {rmse: 0.206, delta1: 0.984, rel: 0.056}
  Depth Anything V2: {rmse: 0.206, delta1: 0.979, rel: 0.044}
small:
  recipe: starrygazer/small
  seeds: [0]
  variants:
    shipped refiner: {command: test}
    global affine: {model.network: GlobalAffine, command: test}
