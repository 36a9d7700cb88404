"""Scripts that are copied into the folder for a paper. sensewalk itself does not run them."""
