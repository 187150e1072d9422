title: Filling the gaps between segments (StarryGazer's Table S8)
metrics: [rmse, mae]
recipe: starrygazer/nyu
seeds: [0, 1, 2]
settings:
  data.segmenter: SamSegmenter
  data.segment_tests: false
variants:
  filled: {model.pairs.gaps: fill}
  masked: {model.pairs.gaps: mask}
published:
  StarryGazer, filled: {rmse: 0.171, mae: 0.100}
  StarryGazer, masked: {rmse: 0.232, mae: 0.141}
small:
  recipe: starrygazer/small
  seeds: [0, 1]
  settings:
    data.segmenter.border: 2
