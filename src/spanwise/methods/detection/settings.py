from pydantic import Field

from spanwise.records.stored import Stored


class DetectionSettings(Stored):
    """The settings of the detector that the default carries."""

    detect: bool = Field(
        True, description="Track the reference's modes, and judge the novelty of rows of two windows or more by them."
    )
    weather_shift: float = Field(
        0.015, ge=0, le=0.2, description="The relative change of all frequencies that is put down to unseen weather."
    )
