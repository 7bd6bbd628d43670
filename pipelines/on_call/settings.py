"""Rotations, as the settings give them."""

from datetime import date, datetime, time, timedelta
from typing import Annotated, Any, Self
from uuid import UUID
from zoneinfo import ZoneInfo

from pydantic import BeforeValidator, Field, field_validator, model_validator

from clients.calendar import CalendarSettings
from domain.base import Section
from domain.people import LONGEST_NAME, Person
from domain.rotation import Pattern, Rotation


class Member(Section):
    id: UUID = Field(description="The Entra object id.")
    name: str | None = Field(
        None, max_length=LONGEST_NAME, description="Shown in mentions. Without it, Teams is asked."
    )

    @model_validator(mode="before")
    @classmethod
    def _from_id(cls, given: Any) -> Any:
        return {"id": given} if isinstance(given, str) else given


class RotationMember(Member):
    known_as: Annotated[
        tuple[Annotated[str, Field(min_length=1)], ...],
        BeforeValidator(lambda given: [given] if isinstance(given, str) else given),
    ] = Field((), description="The addresses or other names that the calendar has for them.")


class RotationSettings(Section):
    people: tuple[RotationMember, ...] = Field(min_length=1, description="In the order of their turns.")
    start: date | None = Field(None, description="The day on which the first person's first turn starts.")
    hand_over: time = Field(time(9), description="The time of that day, such as `09:00`.")
    days: int | None = Field(None, ge=1, le=366, description="The length of a turn; by default 7.")
    hours: int | None = Field(None, ge=1, le=8784, description="The length in hours instead.")
    time_zone: ZoneInfo = Field(
        ZoneInfo("UTC"), description="Such as `Europe/Berlin`. Hand-overs and nights go by its clocks."
    )
    calendar: CalendarSettings | None = Field(None, description="A feed with the shifts, instead of `start`.")

    @field_validator("hand_over", mode="before")
    @classmethod
    def _two_digits(cls, given: Any) -> Any:
        return given.strip().zfill(5) if isinstance(given, str) else given

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if self.calendar and (
            taking_turns := self.model_fields_set & {"start", "hand_over", "days", "hours"}
        ):
            raise ValueError(f"{min(taking_turns)}: the calendar has the shifts, so leave this out")
        if not (self.calendar or self.start):
            raise ValueError("give the day of the first turn as start, such as 2027-01-04, or a calendar")
        if self.days and self.hours:
            raise ValueError("give the length in days or in hours, not both")
        if self.hand_over.tzinfo:
            raise ValueError("hand_over: leave out the offset; time_zone gives it")
        if self.calendar and not all(one.name or one.known_as for one in self.people):
            raise ValueError("people: a calendar has no Entra ids, so each needs a name or known_as")
        return self

    def rotation(self, name: str, people: list[Person]) -> Rotation:
        """`people` are its members, under the names that they are shown by."""
        length = timedelta(hours=self.hours) if self.hours else timedelta(days=self.days or 7)
        pattern = Pattern(datetime.combine(self.start, self.hand_over), length) if self.start else None
        known_as = {
            known: person
            for member, person in zip(self.people, people, strict=True)
            for known in filter(None, [member.name, *member.known_as])
        }
        return Rotation(name, people, self.time_zone, pattern, known_as)
