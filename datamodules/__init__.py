"""LightningDataModules, one file a data set."""

import os

# Importing albumentations would otherwise ask the internet for its latest version.
os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"

from datamodules.base import DataModule
from datamodules.completion import CompletionData
from datamodules.folder import Folder
from datamodules.frames import Frame, FrameRef, hold_out
from datamodules.glass_mix import GlassMix
from datamodules.handpose import RenderedHandpose
from datamodules.kitti import KittiDC
from datamodules.layered_folder import LayeredFolder
from datamodules.layereddepth import LayeredDepth, LayeredDepthSyn
from datamodules.nyu import NYU
from datamodules.rendered import RenderedScenes
from datamodules.rendered_layers import RenderedLayers
from datamodules.samples import Samples

__all__ = [
    "NYU",
    "CompletionData",
    "DataModule",
    "Folder",
    "Frame",
    "FrameRef",
    "GlassMix",
    "KittiDC",
    "LayeredDepth",
    "LayeredDepthSyn",
    "LayeredFolder",
    "RenderedHandpose",
    "RenderedLayers",
    "RenderedScenes",
    "Samples",
    "hold_out",
]
