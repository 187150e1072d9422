title: What is segmented (StarryGazer's Table S11)
metrics: [rmse, mae]
recipe: starrygazer/nyu
seeds: [0, 1, 2]
grid:
  data.segment_source: [depth, mixed, image]
published:
  StarryGazer, depth: {rmse: 0.171, mae: 0.100}
  StarryGazer, mixed: {rmse: 0.188, mae: 0.124}
  StarryGazer, image: {rmse: 0.266, mae: 0.167}
small:
  recipe: starrygazer/small
  seeds: [0, 1]
