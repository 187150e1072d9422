# Makes depthsuite/weights/refiner.safetensors. Give it the result of shipped/refiner_continued as --model.weights.
extends: shipped/refiner_continued
seed_everything: 2
model:
  init_args:
    criterion: {uncertainty: 0.1, typical_error: 0.06}
    lr: 0.0007
    compile: true
trainer:
  max_steps: 17000
  val_check_interval: 1700
