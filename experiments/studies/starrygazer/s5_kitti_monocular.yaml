title: KITTI DC, beside monocular models (StarryGazer's Table S5)
metrics: [rmse, delta1, rel]
recipe: starrygazer/kitti
seeds: [0, 1, 2]
variants:
  guided refiner:
  global affine: {recipe: baselines/kitti_global_affine, command: test}
published:
  StarryGazer: {rmse: 1.061, delta1: 0.995, rel: 0.039}
  ZoeDepth: {rmse: 2.281, delta1: 0.971, rel: 0.053}
  Metric3D: {rmse: 1.766, delta1: 0.989, rel: 0.039}
  Depth Anything: {rmse: 1.896, delta1: 0.982, rel: 0.046}
  Depth Anything V2: {rmse: 1.861, delta1: 0.983, rel: 0.045}
small:
  recipe: starrygazer/small
  seeds: [0]
  settings:
    data.kinds: [street]
    data.scenes: [30, 4, 10]
    data.points: range:0.97+lines:32
    model.points: range:0.97+lines:13
  variants:
    shipped refiner: {command: test}
    global affine: {model.network: GlobalAffine, command: test}
