"""What the readers of protein files share. Light to import."""
