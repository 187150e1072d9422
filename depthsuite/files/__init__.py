"""Reading and writing photos, depth maps, lists and point clouds."""
