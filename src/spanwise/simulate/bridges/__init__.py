"""Bridges: a finite-element frame, what shakes it, and what records it."""
