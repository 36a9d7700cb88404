"""A model of place and arousal that is saved, and applied to another map or a changed one."""
