"""Learn the small network that turns a patch into the regions in which distances to exemplars are measured."""
