"""Sets of chains with known structures: finding their files, reading them, and their relatives."""
