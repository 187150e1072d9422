title: SILog over the image and within segments (StarryGazer's Table S1)
metrics: [silog, silog_segment]
recipe: starrygazer/nyu
seeds: [0, 1, 2]
variants:
  guided refiner:
  global affine: {recipe: baselines/nyu_global_affine, command: test}
  segment affine: {recipe: baselines/nyu_segment_affine, command: test}
published:
  global affine: {silog: 1.8487, silog_segment: 0.0851}
  segment affine: {silog: 0.01754, silog_segment: 0.0118}
  StarryGazer: {silog: 0.00022, silog_segment: 0.00023}
small:
  recipe: starrygazer/small
  seeds: [0]
  variants:
    guided refiner:
    global affine: {model.network: GlobalAffine, command: test}
    segment affine: {model.network: SegmentAffine, command: test}
