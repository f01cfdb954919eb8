"""Who belongs to the galaxy: the joint model, the caustic method, and their rivals."""
