"""Puts each event to both the bot and the oracle, and compares them after it."""

import re
from collections import Counter
from datetime import timedelta

from tests.support.running import text_of
from tests.told.black_box import SERVICE, BlackBox, banner_of, entry
from tests.told.oracle import BY_HAND, NEW, Oracle

PROPERTIES = ("called", "bounded", "true")
RULES_LISTED = 8
INSTANCES_LISTED = 5

# The odd fractions keep every moment off the exact edge of a rule's time limit.
PAUSE = 3.001
MINUTE = 60.007


class Comparison:
    def __init__(self, properties=PROPERTIES):
        self._properties = properties
        self.bot = BlackBox()
        self.clock = self.bot.clock
        self.oracle = Oracle(self.clock)
        self.mentioned = Counter()
        """How many messages have mentioned each person."""
        self._heard_of = set()
        self._investigations = Counter()
        self._lost_track = False

    # Events

    def deliver(self, *messages):
        """One webhook. A message is `(alert, start)` for a Fired and `(alert, start, end)` for a Resolved."""
        strangers = all(len(one) == 3 and one[0] not in self._heard_of for one in messages)
        named = self.bot.notify([entry(*message) for message in messages])
        self._expect("true", not (strangers and named), f"a Resolved for an unknown alert named {named}")
        for alert, start, *end in messages:
            if end:
                self.oracle.resolved(alert, start, *end)
            else:
                self._heard_of.add(alert)
                self.oracle.fired(alert, start, self._home(alert, start, named))
        self._settle()

    def _home(self, alert, start, named):
        if not (allowed := self.oracle.homes(alert, start)):
            return None
        chosen = [one for one in named if (one if one in self.oracle.incidents else NEW) in allowed]
        self._expect("true", chosen, f"{alert} should fire in one of {allowed}, and the answer is {named}")
        self._lost_track |= not chosen
        return chosen[0] if chosen else None

    def acknowledge(self, user):
        self.bot.acknowledge(user, self.oracle.current.id)
        self.oracle.acknowledge(user)
        self._settle()

    def set_severity(self, severity):
        self.oracle.set_severity(severity)
        self._command(f"/severity {self.oracle.current.id} sev{severity}")

    def resolve(self):
        self.oracle.resolve()
        self._command(f"/resolve {self.oracle.current.id}")

    def reopen(self):
        self.oracle.reopen()
        self._command(f"/reopen {self.oracle.current.id}")

    def silence(self, minutes, rule=None):
        self.oracle.silence(rule, timedelta(minutes=minutes))
        self._command(f"/silence {f'rule={rule}' if rule else SERVICE} {minutes}m planned work")

    def unsilence(self, rule=None):
        self.oracle.unsilence(rule)
        self._command(f"/unsilence {f'rule={rule}' if rule else SERVICE}")

    def wait(self, minutes):
        """Compares in each minute in which either side does something, so that a late call is a fault."""
        writes = self.bot.work()
        for _ in range(minutes):
            self.clock.advance(seconds=MINUTE)
            self.oracle.decide()
            if self.bot.work() != writes or self.oracle.due:
                writes = self._settle()
        self._settle()

    def _command(self, text):
        self.bot.say("commander", text)
        self._settle()

    def _settle(self):
        """Pauses until nothing more is sent, since Teams' budget spaces a burst out. Then compares."""
        self.oracle.decide()
        before, writes = None, self.bot.work()
        while writes != before:
            self.clock.advance(seconds=PAUSE)
            self.oracle.decide()
            before, writes = writes, self.bot.work()
        due, self.oracle.due = self.oracle.due, []
        self._compare_mentions(due, self.bot.new_mentions())
        for incident in self.oracle.incidents.values():
            record = self.bot.get(f"/v1/incidents/{incident.id}")
            self._compare_investigation(incident, record, due)
            self._compare_record(incident, record)
            self._compare_card(incident)
        return writes

    # Properties

    def _expect(self, name, holds, fault):
        """Once the bot has put an alert in the wrong incident, the other properties cannot be judged."""
        if not holds and name in self._properties and not self._lost_track:
            raise AssertionError(f"not {name}: {fault}")

    def _compare_mentions(self, due, mentions):
        sent = Counter((one.incident, person) for one in mentions for person in one.people)
        self.mentioned.update(person for _, person in sent.elements())
        allowed = Counter((one.incident, one.person) for one in due)
        for one in due:
            # One message may tell the person who acknowledged of several rules.
            needed = 0 if one.optional else 1 if one.kind == "cover" else allowed[one.incident, one.person]
            self._expect("called", sent[one.incident, one.person] >= needed, f"{one} was not sent")
        self._expect("bounded", sent <= allowed, f"due were {due}, and sent were {mentions}")

    def _compare_investigation(self, incident, record, due):
        number = (record["investigation"] or {}).get("number", 0)
        started, self._investigations[incident.id] = number > self._investigations[incident.id], number
        if any(one.kind == "call" and one.incident == incident.id for one in due):
            self._expect("called", started, f"the call for {incident.id} started no investigation")
        elif incident.live and all(map(self.oracle.silenced, incident.live)):
            self._expect("bounded", not started, f"{incident.id} was investigated during a silence")

    def _compare_record(self, incident, record):
        expected = (self.oracle.state(incident), incident.severity, incident.firing_count)
        found = (record["state"], record["severity"], record["firing_count"])
        self._expect("true", found == expected, f"{incident.id} is {found}, and should be {expected}")

    def _compare_card(self, incident):
        cards = self.bot.cards(incident.id)
        held = all(map(self.oracle.silenced, incident.live))
        self._expect("true", len(cards) in ((0, 1) if held else (1,)), f"{len(cards)} cards")
        if not cards:
            return
        banner, state = banner_of(cards[0]), self.oracle.state(incident)
        words = re.findall(r"Sev\d|Open|Acknowledged|Resolved", banner)
        self._expect(
            "true",
            words == [f"Sev{incident.severity}", state.title()],
            f"the banner of a Sev{incident.severity} that is {state} reads {banner!r}",
        )
        if incident.live:
            self._compare_list([one for one in incident.live if one.alert != BY_HAND], text_of(cards[0]))

    def _compare_list(self, live, text):
        def expect(holds, fault):
            self._expect("true", holds, f"the card {fault}:\n{text}")

        named = {alert for alert in self._heard_of if alert.instance in text}
        expect(not (over := named - {one.alert for one in live}), f"names {over}, which is over")
        worst = {one.alert.rule: one.severity for one in sorted(live, key=lambda one: -one.severity)}
        listed = list(dict.fromkeys(one.rule for one in sorted(named, key=lambda a: text.index(a.instance))))
        severities = [worst.get(rule) for rule in listed]
        expect(severities == sorted(worst.values())[:RULES_LISTED], f"lists {listed}, of {worst}")
        for rule in listed:
            firing = sum(one.alert.rule == rule for one in live)
            shown = sum(alert.rule == rule for alert in named)
            expect(shown >= min(firing, INSTANCES_LISTED), f"names {shown} of the {firing} of {rule}")
