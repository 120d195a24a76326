"""exdet's runtime: load a model and find objects in frames."""
