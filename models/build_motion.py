"""Rebuilds motion.onnx: python models/build_motion.py FOLDER, where FOLDER holds the five data sets."""

import sys
from pathlib import Path

from sensewalk.workflows.train_motion import train_motion

DATA_SETS = ["realworld", "dsads", "selfback", "hapt", "forth_trace"]
# DSADS's sports teach the model to say "unknown".
OTHER_MOVEMENT = ["stepper", "cross_trainer", "cycling", "rowing", "basketball"]
RELABEL = {
    **dict.fromkeys(OTHER_MOVEMENT, "unknown"),
    "elevator_still": "",
    "elevator_moving": "",
    "stairs": "",  # FORTH-TRACE does not say which way
    "knee": "thigh",  # DSADS's sensors lie level when people sit, so they were above the knee
}

if __name__ == "__main__":
    folders = [Path(sys.argv[1], name) for name in DATA_SETS]
    print(train_motion(folders, Path(__file__).with_name("motion.onnx"), relabel=RELABEL))
