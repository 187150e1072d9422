title: "Table S7: the number of points"
metrics: [rmse, mae]
recipe: starrygazer/nyu
seeds: [0, 1, 2]
settings:
  model.points: uniform:0.0007..0.03  # 50 to 2,000 points in a whole frame
  trainer.callbacks: [SparsityAblation]
variants:
  guided refiner:
published:
  50 points: {rmse: 0.400, mae: 0.256}
  200 points: {rmse: 0.240, mae: 0.150}
  500 points: {rmse: 0.171, mae: 0.100}
  2000 points: {rmse: 0.146, mae: 0.097}
small:
  recipe: starrygazer/small
  seeds: [0]
  settings:
    model.points: uniform:0.0007..0.03
    trainer.callbacks: [SparsityAblation]
