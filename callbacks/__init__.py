"""Callbacks that record, show and protect a run."""

from callbacks.banner import Banner
from callbacks.checkpoints import AtomicCheckpointIO, RunCheckpoints
from callbacks.frames import FrameScores
from callbacks.graceful_stop import GracefulStop
from callbacks.latency import Latency
from callbacks.outputs import RunCallback
from callbacks.predictions import PredictionWriter
from callbacks.previews import Previews
from callbacks.progress_bar import RunProgressBar
from callbacks.record import RunRecord
from callbacks.sparsity import SparsityAblation

__all__ = [
    "AtomicCheckpointIO",
    "Banner",
    "FrameScores",
    "GracefulStop",
    "Latency",
    "PredictionWriter",
    "Previews",
    "RunCallback",
    "RunCheckpoints",
    "RunProgressBar",
    "RunRecord",
    "SparsityAblation",
]
