"""Damage detection from a healthy reference alone."""

from spanwise.methods.detection.alarms import AlarmRule, AlarmState, Episode, advance, find_episodes

__all__ = ["AlarmRule", "AlarmState", "Episode", "advance", "find_episodes"]
