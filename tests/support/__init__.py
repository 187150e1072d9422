"""What several tests share."""

from pathlib import Path

SEEGROUP_REFERENCE = Path(__file__).with_name("seegroup_reference")
