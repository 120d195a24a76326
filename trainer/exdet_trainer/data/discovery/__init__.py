"""From a path that the user gave to records that know their picture and their split."""
