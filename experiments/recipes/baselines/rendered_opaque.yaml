extends: [seegroup/rendered, baselines/opaque]
