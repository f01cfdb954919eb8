"""Each plot and table of the dashboard as a function of a snapshot, and the pages that they make. No toolkit."""
