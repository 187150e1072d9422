title: "Table S9: the monocular model"
metrics: [rmse, mae]
recipe: starrygazer/nyu
seeds: [0, 1, 2]
grid:
  data.prior: [depth-anything-v2, depth-anything-v1, zoedepth, metric3d, unidepth, compact]
published:
  ZoeDepth: {rmse: 0.171, mae: 0.092}
  Metric3D V2: {rmse: 0.186, mae: 0.112}
  UniDepth V2: {rmse: 0.152, mae: 0.070}
  Depth Anything: {rmse: 0.171, mae: 0.100}
  Depth Anything V2: {rmse: 0.169, mae: 0.095}
small:
  recipe: starrygazer/small
  command: test
  grid:
    data.prior: [compact]
