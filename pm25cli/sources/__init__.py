"""Outside services and file formats, each turned into tidy tables or grids."""
