"""One function for each command. Users reach them as names of `sensewalk`."""
