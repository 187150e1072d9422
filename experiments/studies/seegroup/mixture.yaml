title: "SeeGroup: how components are mixed"
method: seegroup
metrics: [layer_all/quads/all, layer_all/trips/all, layer_all/pairs/all, count_error]
recipe: seegroup/benchmark
seeds: [0, 1, 2]
variants:
  max:
  weighted: {model.criterion.mixture: weighted, model.network.outputs: weighted}
  sorted: {model.criterion.mixture: sorted}
published:
  max: {layer_all/quads/all: 0.6903}
  weighted: {layer_all/quads/all: 0.5612}
  sorted: {layer_all/quads/all: 0.5268}
small:
  recipe: seegroup/small
  seeds: [0]
