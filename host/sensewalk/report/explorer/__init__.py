"""The walk explorer: an overview of a study's walks, and a page for each that links its signals to a map.

Python writes the text and the data. The scripts in `static/`, which all walks share, draw them with BokehJS.
"""
