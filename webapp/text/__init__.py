"""Thai text processing: normalization, graphemes, segmentation, lexicons and near-duplicate detection."""

import os

# PyThaiNLP downloads data and writes to the home directory unless these are set before it is imported.
os.environ["PYTHAINLP_OFFLINE"] = os.environ["PYTHAINLP_READ_ONLY"] = "1"
