"""Tables as people keep them: CSV, Excel and Parquet, wide or long, in many spellings and units."""
