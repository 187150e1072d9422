title: The monocular model (StarryGazer's Table S9)
metrics: [rmse, mae]
recipe: starrygazer/nyu
seeds: [0, 1, 2]
grid:
  data.prior: [depth-anything-v2, depth-anything-v1, zoedepth, metric3d, unidepth, compact]
published:
  StarryGazer on ZoeDepth: {rmse: 0.171, mae: 0.092}
  StarryGazer on Metric3D V2: {rmse: 0.186, mae: 0.112}
  StarryGazer on UniDepth V2: {rmse: 0.152, mae: 0.070}
  StarryGazer on Depth Anything: {rmse: 0.171, mae: 0.100}
  StarryGazer on Depth Anything V2: {rmse: 0.169, mae: 0.095}
small:
  recipe: starrygazer/small
  command: test
  grid:
    data.prior: [compact]
