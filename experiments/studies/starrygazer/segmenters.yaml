title: The graph segmenter against the paper's SAM
metrics: [rmse, mae]
recipe: starrygazer/nyu
seeds: [0, 1, 2]
settings:
  data.segment_tests: false
variants:
  sam: {data.segmenter: SamSegmenter}
  graph: {data.segmenter: GraphSegmenter}
small:
  recipe: starrygazer/small
