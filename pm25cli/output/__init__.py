"""CSV, NetCDF, plots and the HTML report."""
