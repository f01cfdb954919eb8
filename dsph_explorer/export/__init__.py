"""What leaves the package: the download of one analysis, and the report on both papers."""
