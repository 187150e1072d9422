"""Seeded procedural scenes with exact layered depth: the only data that shipped weights see."""

from depthsuite.scenes.render import RENDERER_VERSION, Scene, SceneKind, render_scene

__all__ = ["RENDERER_VERSION", "Scene", "SceneKind", "render_scene"]
