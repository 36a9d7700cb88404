"""The field console: a page from which a field day is run. The work itself is done by `workflows`."""
