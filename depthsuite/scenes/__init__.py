"""Seeded procedural scenes with exact layered depth."""

from depthsuite.scenes.render import RENDERER_VERSION, Scene, SceneKind, render_scene

__all__ = ["RENDERER_VERSION", "Scene", "SceneKind", "render_scene"]
