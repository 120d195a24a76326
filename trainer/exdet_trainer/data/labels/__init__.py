"""What every label reader works with: the file, the folder around it, and the records that it returns."""
