"""The encoders, objectives and adaptations of the bridge paper's baselines."""
