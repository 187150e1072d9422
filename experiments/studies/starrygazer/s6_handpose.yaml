title: Rendered Handpose, person only (StarryGazer's Table S6)
metrics: [rmse, mae]
recipe: starrygazer/handpose
seeds: [0, 1, 2]
variants:
  guided refiner:
  global affine: {recipe: baselines/handpose_global_affine, command: test}
  segment affine: {recipe: baselines/handpose_segment_affine, command: test}
  linear: {recipe: baselines/handpose_linear, command: test}
published:
  StarryGazer: {rmse: 0.408, mae: 0.352}
  NLSPN: {rmse: 0.563, mae: 0.485}
  CompletionFormer: {rmse: 0.524, mae: 0.443}
  UniDepth V2 by segment: {rmse: 0.478, mae: 0.398}
small:
  recipe: starrygazer/small
  seeds: [0]
  settings:
    data.kinds: [tabletop]
    data.scenes: [30, 4, 10]
  variants:
    guided refiner:
    linear: {model.network: Linear, command: test}
