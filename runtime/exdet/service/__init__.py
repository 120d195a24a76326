"""The camera service behind `exdet run`: frames in, events out."""
