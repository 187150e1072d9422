# Your own photos and sparse depth: some measured points are hidden and predicted. Needs --data.root.
extends: starrygazer/folder
model:
  init_args:
    targets: [held_out]
data:
  init_args: {segmenter: null}
