"""A study's recordings on one timeline for each walk, cut into windows. See docs/timeline.md."""

from sensewalk.study.fusion.timeline import Timeline, load_timelines
from sensewalk.study.fusion.walks import Walk, find_walks
from sensewalk.study.fusion.windows import cut_in_several_ways, cut_windows

__all__ = ["Timeline", "Walk", "cut_in_several_ways", "cut_windows", "find_walks", "load_timelines"]
