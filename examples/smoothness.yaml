title: How smooth should the correction be?
recipe: lab.yaml
metrics: [rmse, rel]
seeds: [0, 1]
variants:
  global affine: {recipe: [lab.yaml, baselines/global_affine], command: test}
  smooth: {model.criterion.smoothness: 1.0}
  free: {model.criterion.smoothness: 0}
