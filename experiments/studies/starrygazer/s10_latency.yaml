title: Time for one 304x228 frame (StarryGazer's Table S10)
metrics: [latency/total_ms, latency/prior_ms, latency/network_ms]
recipe: starrygazer/nyu
command: test
settings:
  trainer.callbacks: [Latency]
  data.limit: 10
variants:
  shipped refiner:
published:
  StarryGazer on an unnamed GPU: {latency/total_ms: 89}
  KBNet on an unnamed GPU: {latency/total_ms: 16}
small:
  recipe: starrygazer/small
