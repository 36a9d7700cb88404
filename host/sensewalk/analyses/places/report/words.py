"""Sentences that the pages of `places` share."""

from pathlib import Path

import pandas as pd

from sensewalk.support.words import counted

PAPER = "Cities of Indexes"


def left_out(images: pd.DataFrame) -> list[str]:
    unplaced = int(images["lon"].isna().sum())
    return [
        f"Not on a map, for lack of a position: {unplaced:,} of the {counted(len(images), 'image')}."
        if unplaced
        else f"All {len(images):,} images have a position.",
        *gone_files(images),
        "Photos in a study's privacy zones are never used.",
    ]


def gone_files(images: pd.DataFrame) -> list[str]:
    gone = sum(not Path(path).exists() for path in images["path"].unique())
    return [f"Moved or deleted since indexing, and shown in grey: {counted(gone, 'file')}."] * bool(gone)
