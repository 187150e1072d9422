"""Reading and writing photos, depth maps, points and intrinsics."""
