title: "SeeGroup: the loss terms"
method: seegroup
metrics: [layer_all/quads/all, layer_all/trips/all, layer_all/pairs/all, count_error]
recipe: seegroup/benchmark
seeds: [0, 1, 2]
variants:
  all terms:
  no coverage: {model.criterion.coverage: 0}
  no gradient: {model.criterion.gradient: 0}
  no intensity: {model.criterion.intensity: 0}
  L1: {model.criterion: {distance: l1, mixture: sorted, coverage: 0, gradient: 0}}
  L1 and gradient: {model.criterion: {distance: l1, mixture: sorted, coverage: 0}}
published:
  all terms: {layer_all/quads/all: 0.6903}
  no coverage: {layer_all/quads/all: 0.6836}
  L1: {layer_all/quads/all: 0.4249}
  L1 and gradient: {layer_all/quads/all: 0.4667}
small:
  recipe: seegroup/small
  seeds: [0]
