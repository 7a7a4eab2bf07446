"""Ordinary world files, written as a user would write them."""
