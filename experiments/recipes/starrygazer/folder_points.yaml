# Your own photos with a few points each, learnt as refiner_nyu learns NYU's. Needs --data.root.
extends: starrygazer/folder_sparse
model:
  init_args:
    held_out: {share: [0.15, 0.3], patches: false}
    criterion: {rmse: 0, gradient: 0, typical_error: 0.1, mse: 200}
data:
  init_args:
    # A zoom or a turn would round each point to another pixel, and a flip would hide the sensor's misalignment.
    zoom: [1, 1]
    degrees: 0
    flip: false
