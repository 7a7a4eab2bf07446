"""A lump job's two ends: from coordinates or features to microstates, and from macrostates back."""
