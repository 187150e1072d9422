title: "Table S11: what is segmented"
metrics: [rmse, mae]
recipe: starrygazer/nyu
seeds: [0, 1, 2]
grid:
  data.segment_source: [depth, mixed, image]
published:
  depth: {rmse: 0.171, mae: 0.100}
  mixed: {rmse: 0.188, mae: 0.124}
  image: {rmse: 0.266, mae: 0.167}
small:
  recipe: starrygazer/small
  seeds: [0, 1]
