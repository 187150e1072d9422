title: "Table S7: the number of points"
metrics: [rmse, mae]
recipe: starrygazer/nyu
seeds: [0, 1, 2]
settings:
  model.points: uniform:50..2000
  trainer.callbacks: [SparsityAblation]
variants:
  StarryGazer:
published:
  50 points: {rmse: 0.400, mae: 0.256}
  200 points: {rmse: 0.240, mae: 0.150}
  500 points: {rmse: 0.171, mae: 0.100}
  2000 points: {rmse: 0.146, mae: 0.097}
small:
  recipe: starrygazer/small
  seeds: [0]
  settings:
    model.points: uniform:9..350
    trainer.callbacks: [SparsityAblation]
