from spanwise.records.stored import Stored


class DetectionSettings(Stored):
    """The settings of the detector that the default carries."""
