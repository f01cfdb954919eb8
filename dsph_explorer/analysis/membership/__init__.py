"""Who belongs to the galaxy: the caustic method and its rivals."""
