title: "SeeGroup: recurrence against independent heads"
method: seegroup
metrics: [layer_all/quads/all, layer_all/trips/all, layer_all/pairs/all, count_error]
recipe: seegroup/benchmark
seeds: [0, 1, 2]
variants:
  recurrent:
  independent heads: {model.network.recurrent: false}
published:
  recurrent (test split): {layer_all/quads/all: 0.7009, layer_all/trips/all: 0.7488, layer_all/pairs/all: 0.8262}
  independent heads (test split): {layer_all/quads/all: 0.6134, layer_all/trips/all: 0.7057, layer_all/pairs/all: 0.8256}
small:
  recipe: seegroup/small
  seeds: [0]
