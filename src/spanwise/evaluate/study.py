"""A study: which data, which methods, and how they are compared."""

from itertools import islice
from typing import Annotated, Any, Literal

from pydantic import Field, ValidationError

from spanwise.evaluate.corruption import FAULTS
from spanwise.evaluate.data import DataSpec, OneOrMore
from spanwise.evaluate.diet import Diet
from spanwise.evaluate.variants import MethodSpec, Variant, refuse_unknown
from spanwise.records.errors import InputError, describe_invalid
from spanwise.records.stored import Stored

MAX_VARIANTS = 1000


class Study(Stored):
    """What a study file holds. The manual's page on evaluation describes each key."""

    title: str = "Study"
    #: The name of the file's table of `scales` that was applied.
    scale: str | None = None
    data: DataSpec | None = None
    source: DataSpec | None = None
    transfers: Literal["forward", "reverse", "both-ways", "each-pair"] = "forward"
    protocol: Annotated[tuple[str, ...], OneOrMore] = Field(("by-recording",), min_length=1)
    methods: Annotated[tuple[MethodSpec, ...], OneOrMore] = Field((MethodSpec(name="vibration"),), min_length=1)
    settings: dict[str, Any] = Field(default_factory=dict)
    n_shots: Annotated[tuple[Annotated[int, Field(ge=0)], ...] | None, OneOrMore] = None
    n_episodes: int | None = Field(None, ge=1, le=1000)
    #: How many seeds the source is fitted with. The episodes take them in turn.
    n_fits: int | None = Field(None, ge=1)
    seed: int = Field(0, ge=0, lt=2**30)
    #: Numbers for the episodes in place of 0, 1, 2, ... A method's seed is `seed` plus its episode's number.
    episode_seeds: tuple[Annotated[int, Field(ge=0, lt=2**30)], ...] = ()
    unlabelled: bool = False
    healthy_source: bool = False
    window_s: float | None = Field(None, gt=0, allow_inf_nan=False)
    snr_db: Annotated[tuple[Annotated[float, Field(allow_inf_nan=False)], ...], OneOrMore] = ()
    faults: Annotated[tuple[str, ...], OneOrMore] = ()
    test_structures: Annotated[tuple[str, ...], OneOrMore] = ()
    measure: Annotated[tuple[Literal["cost", "discrepancy"], ...], OneOrMore] = ()

    def __init__(self, **fields: Any) -> None:
        try:
            super().__init__(**{name: value for name, value in fields.items() if value is not None})
        except ValidationError as error:
            raise InputError(f"study: {describe_invalid(error)}. See docs/evaluation.md for its keys.") from error
        if unknown := set(self.faults) - set(FAULTS):
            raise InputError(f"study: there is no fault {unknown.pop()!r}. Choose from {', '.join(FAULTS)}.")

    def with_data(self, path: str | None = None, source: str | None = None) -> "Study":
        """The same study on other files. What it said of simulated structures is dropped."""
        given = {"data": path, "source": source}
        changes: dict[str, Any] = {
            name: DataSpec.replacing(getattr(self, name), new) for name, new in given.items() if new
        }
        if path and self.data and self.data.simulate:
            changes["test_structures"] = ()
        return self.model_copy(update=changes)

    def variants(self) -> list[Variant]:
        """Every method and combination of settings, each checked before any work is done."""
        refuse_unknown(self.settings)
        usual = Diet(unlabelled=self.unlabelled, healthy_source=self.healthy_source)
        every = (variant for spec in self.methods for variant in spec.variants(self.settings, usual))
        variants = list(islice(every, MAX_VARIANTS + 1))
        if len(variants) > MAX_VARIANTS:
            raise InputError(f"study: its grids make over {MAX_VARIANTS} variants. Make them smaller.")
        for variant in variants:
            variant.model(self.seed)
        labels = [variant.label for variant in variants]
        if repeated := [label for label in labels if labels.count(label) > 1]:
            raise InputError(f"study: two methods are called {repeated[0]!r}. Give one of them a label.")
        return variants
