"""Reads a column of times from an export, settling whether the day or the month comes first."""

from datetime import UTC, datetime, timedelta

from clients.telemetry.engine import Database

CLOCKS = ("%H:%M:%S.%n", "%H:%M:%S", "%H:%M", "%I:%M:%S.%n %p", "%I:%M:%S %p", "%I:%M %p")
NEAR = timedelta(days=2)
AMERICAN = r"[1-9]\d?/[1-9]\d?/\d{4}.*[AP]M"
"""The portal in US English: no leading zeros, and capitals. Other twelve-hour locales differ in one."""


class Dates:
    def __init__(self, near: datetime | None = None) -> None:
        """`near` is a time that the export is known to be about, such as the alert's."""
        self.near = near
        self.were_ambiguous = False

    def reading(self, db: Database, header: str, text: str) -> str:
        """SQL for the times in `text`, a column of the table `export`. It is NULL for what is no time."""

        def first(condition: str) -> str | None:
            row = db.execute(
                f"SELECT {text} FROM export WHERE {text} NOTNULL AND {condition} LIMIT 1"
            ).fetchone()
            return str(row[0]) if row else None

        iso = rf"if(regexp_matches({text}, '^\d{{4}}'), try_cast({text} AS TIMESTAMPTZ)::TIMESTAMP, NULL)"
        if not first(f"{iso} IS NULL"):
            return iso
        plain = rf"regexp_replace({text}, '[,\s\x{{202f}}]+', ' ', 'g')"

        def read(date: str) -> str:
            formats = [f"{date} {clock}" for clock in CLOCKS]
            return f"coalesce({iso}, try_strptime({plain}, {formats})::TIMESTAMP)"

        month_first, day_first = read("%m/%d/%Y"), read("%d/%m/%Y")
        fitting = [one for one in (month_first, day_first, read("%d.%m.%Y")) if not first(f"{one} IS NULL")]
        if len(fitting) < 2 or not (unclear := first(f"{month_first} != {day_first}")):
            return fitting[0] if fitting else month_first
        self.were_ambiguous = True
        if self.near:
            near = self.near.astimezone(UTC).replace(tzinfo=None)
            close = [one for one in fitting if first(f"{one} BETWEEN '{near - NEAR}' AND '{near + NEAR}'")]
            if len(close) == 1:
                return close[0]
            if close:
                return self._compact(db, close)
        if not first(f"{iso} IS NULL AND NOT regexp_full_match({text}, '{AMERICAN}')"):
            return month_first
        raise ValueError(
            f'{header} holds "{unclear}", in which day and month could be either way round; '
            "format the column as yyyy-mm-dd hh:mm:ss.000"
        )

    def _compact(self, db: Database, readings: list[str]) -> str:
        """Around 4 April both fit the alert. The wrong one spreads consecutive days over months."""
        spans = db.execute(f"SELECT {', '.join(f'max({r}) - min({r})' for r in readings)} FROM export")
        return min(zip(spans.fetchall()[0], readings, strict=True))[1]
