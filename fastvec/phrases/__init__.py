"""Phrases: counting and scoring candidates, and joining the words of those that pass."""
