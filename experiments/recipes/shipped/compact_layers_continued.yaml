# The second stage of the shipped layered model: more of the glass that has several layers.
# Give it the last.ckpt of shipped/compact_layers as --model.weights, and NYU's folder as --data.root.
extends: shipped/compact_layers
model:
  init_args:
    criterion:
      class_path: OrderedLayersLoss
      init_args: {depth: 2.5, absent: 1.0, inner_recall: 2.5}
    scheduler:
      class_path: WarmupStableDecay
      init_args: {decay_share: 0.8}
data:
  init_args:
    scenes: [3000, 25, 25]
    kinds: [
      glass_room, glass_room, glass_room, glass_room, glass_room, glass_room, glass_room,
      glass_tabletop, glass_tabletop, glass_tabletop, glass_tabletop, glass_tabletop, glass_tabletop,
      glass_front, glass_front, glass_front, glass_vessels, glass_vessels, room,
      photo, photo, photo_front, photo_front, photo_panes, photo_vessels,
    ]
trainer:
  max_steps: 2600
  val_check_interval: 1300
