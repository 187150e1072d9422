"""LightningDataModules, one file a data set."""

import os

# Importing albumentations would otherwise ask the internet for its latest version.
os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"
