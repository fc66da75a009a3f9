"""What sources gave and what was issued, kept as Parquet by month."""
