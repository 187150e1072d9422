# Makes depthsuite/weights/compact_layers.safetensors, from last.ckpt. It adds many pictures without glass.
# Give it the last.ckpt of shipped/compact_layers_continued as --model.weights, and NYU's folder as --data.root.
extends: shipped/compact_layers_continued
model:
  init_args:
    lr: 0.0015
data:
  init_args:
    scenes: [3960, 33, 33]
    kinds: [
      glass_room, glass_room, glass_room, glass_room, glass_room, glass_room, glass_room,
      glass_tabletop, glass_tabletop, glass_tabletop, glass_tabletop, glass_tabletop, glass_tabletop,
      glass_front, glass_front, glass_front, glass_vessels, glass_vessels, room,
      photo, photo, photo_front, photo_front, photo_panes, photo_vessels,
      photo_regraded, photo_regraded, photo_regraded, photo_regraded, storeroom, storeroom, hall, tabletop,
    ]
trainer:
  max_steps: 1900
  val_check_interval: 1900
