"""From recordings to prepared windows, and from windows to feature vectors."""
