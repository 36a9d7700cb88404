"""What a paper needs from a study: GIS layers, tables, a mixed model and a methods text."""
