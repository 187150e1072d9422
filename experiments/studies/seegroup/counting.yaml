title: "Counting layers with the whole Poisson likelihood"
method: seegroup
metrics: [layer_all/quads/all, layer_all/trips/all, layer_all/pairs/all, count_error]
recipe: seegroup/benchmark
seeds: [0, 1, 2]
variants:
  faithful:
  counted: {model.network.outputs: counted}
small:
  recipe: seegroup/rendered
  variants:
    faithful:
    counted: {model.network.outputs: counted}
    one opaque layer: {recipe: baselines/rendered_opaque, command: test}
