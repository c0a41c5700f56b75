"""Steps that nobody has filed: finding, grouping and recognising them."""
