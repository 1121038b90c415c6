"""Prints when the events in a folder's files start, by python-dateutil's reckoning and none of hubsync's.

Each line has the title and the first instants of its series, in UTC. A time with no zone is in the zone that is named second.
"""

import re
import sys
from collections import defaultdict
from datetime import UTC, date, datetime, time, tzinfo
from itertools import islice
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from dateutil.rrule import rruleset, rrulestr  # type: ignore[import-untyped]
from icalendar import Calendar  # type: ignore[import-untyped]

MOST = 60


def moment(value: date, start: datetime | None, floating: tzinfo) -> datetime:
    """A day is at the time of its series' start, or else at midnight in UTC."""
    if not isinstance(value, datetime):
        return datetime.combine(value, start.timetz() if start else time(tzinfo=UTC))
    return value if value.tzinfo else value.replace(tzinfo=floating)


def dates(event: Any, name: str) -> list[date]:
    lists = event.get(name, [])
    values = [it.dt for each in (lists if isinstance(lists, list) else [lists]) for it in each.dts]
    return [it[0] if isinstance(it, tuple) else it for it in values]


def starts(events: list[Any], floating: tzinfo) -> list[datetime]:
    series = rruleset()
    start = None
    for master in (it for it in events if "RECURRENCE-ID" not in it):
        start = moment(master["DTSTART"].dt, None, floating)
        series.rdate(start)
        if rule := master.get("RRULE"):
            until = rule.pop("UNTIL", [None])[0]
            expanded = rrulestr(rule.to_ical().decode(), dtstart=start)
            series.rrule(expanded.replace(until=moment(until, start, floating)) if until else expanded)
        for added in dates(master, "RDATE"):
            series.rdate(moment(added, start, floating))
        for excluded in dates(master, "EXDATE"):
            series.exdate(moment(excluded, start, floating))
    exceptions = [it for it in events if "RECURRENCE-ID" in it]
    for exception in exceptions:
        series.exdate(moment(exception["RECURRENCE-ID"].dt, start, floating))
    moved = [moment(it["DTSTART"].dt, None, floating) for it in exceptions if it.get("STATUS") != "CANCELLED"]
    return sorted(it.astimezone(UTC) for it in [*islice(series, MOST), *moved])[:MOST]


def main(folder: str, zone: str) -> None:
    for path in Path(folder).glob("*.ics"):
        by_uid: defaultdict[str, list[Any]] = defaultdict(list)
        # Exchange has written spaces between a rule's days, which the parser does not take.
        text = re.sub(rb"(?m)^RRULE:.*", lambda line: line[0].replace(b" ", b""), path.read_bytes())
        for event in Calendar.from_ical(text).walk("VEVENT"):
            by_uid[str(event.get("UID"))].append(event)
        for events in by_uid.values():
            if title := next((it.get("SUMMARY", "untitled") for it in events if "RRULE" in it), None):
                print(repr(str(title)), *(it.isoformat() for it in starts(events, ZoneInfo(zone))))


if __name__ == "__main__":
    main(*sys.argv[1:])
