"""Objects through a video: their ids, the zones that they are in and the lines that they cross."""
