"""`exdet label`: a page for drawing boxes, and a model that learns from them meanwhile and proposes more."""
