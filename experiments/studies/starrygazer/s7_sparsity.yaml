title: The number of points (StarryGazer's Table S7)
metrics: [rmse, mae]
recipe: starrygazer/nyu
seeds: [0, 1, 2]
settings:
  model.points: uniform:0.0007..0.03  # 50 to 2,000 points in a whole frame
  trainer.callbacks: [SparsityAblation]
variants:
  guided refiner:
published:
  StarryGazer:
    rmse: 0.171
    mae: 0.100
    sparsity/uniform:50/rmse: 0.400
    sparsity/uniform:200/rmse: 0.240
    sparsity/uniform:500/rmse: 0.171
    sparsity/uniform:2000/rmse: 0.146
small:
  recipe: starrygazer/small
  seeds: [0]
  settings:
    model.points: uniform:0.0007..0.03
    trainer.callbacks: [SparsityAblation]
