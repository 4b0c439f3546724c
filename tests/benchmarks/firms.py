"""Generates firm files of any size. The same seed gives the same file."""

import random
from itertools import count
from typing import NamedTuple

from tests.fakes.slack.objects import TEAM

LINES, OVERLAYS, TASKS, YEARS = 5, 12, 4, 6
ORG_RULES, LINE_RULES = 40, 30
VERBS = ("Report", "Check", "Flag", "Round", "Tabulate", "Name the source of", "State the method for")
SUBJECTS = ("dry density", "moisture content", "bearing capacity", "sample depth", "groundwater level")
CASES = ("in every field report", "before a result goes to the client", "whenever a test is repeated")
REASONS = ("so that a reviewer can trace it", "and say who measured it", "with the limit that applies")


class Size(NamedTuple):
    projects: int
    people: int

    def __str__(self):
        return f"{self.projects:,} projects"


SMALL, LARGE = Size(250, 100), Size(10_000, 2_000)
SIZES = (SMALL, LARGE)


def generate(size, seed=1):
    """The firm as plain data, ready to be written as YAML."""
    return _Generator(size, seed).firm()


class _Generator:
    def __init__(self, size, seed):
        self.size, self.random, self.numbers = size, random.Random(seed), count(1)
        self.people = [f"person{number}" for number in range(size.people)]
        self.overlays = [f"client{number}" for number in range(OVERLAYS)]

    def firm(self):
        return {
            "key": "bench",
            "name": "Bench Engineering",
            "workspaces": [f"slack:{TEAM}"],
            "people": {handle: [f"slack:U{number:07}"] for number, handle in enumerate(self.people)},
            "grants": self.grants(owner=1, admin=2, auditor=2, lead=1),
            "policy": {"allow": ["files.*", "calculate", "web.*"]},
            "rules": self.rules(ORG_RULES, "org", enforced=5),
            "overlays": [{"key": key, "rules": self.rules(5, key)} for key in self.overlays],
            "lines": [self.line(number) for number in range(LINES)],
        }

    def line(self, number):
        key, projects = f"line{number}", range(number, self.size.projects, LINES)
        grants = self.grants(lead=2, reviewer=3, member=self.size.people // LINES // 2)
        return {
            "key": key,
            "grants": grants | {"viewer": [f"group:slack:S{number:07}"]},
            "policy": {"deny": ["web.*"]},
            "rules": self.rules(LINE_RULES, key),
            "tasks": [
                {"key": f"task{task}", "template": self.sentence(), "rules": self.rules(3, f"task{task}")}
                for task in range(TASKS)
            ],
            "groups": [
                {
                    "key": f"y{2021 + year}",
                    "grants": self.grants(reviewer=1),
                    "projects": [self.project(project) for project in projects[year::YEARS]],
                }
                for year in range(YEARS)
            ],
        }

    def project(self, number):
        chance = self.random.random
        project = {
            "key": f"P{number:05}",
            "name": f"Site {number}",
            "channels": [f"slack:C{number:07}"],
            "grants": self.grants(lead=1, member=2),
            "rules": self.rules(3, "project"),
        }
        if chance() < 0.3:  # sets aside one of the org's settings that is not enforced
            project["rules"][0]["sets"] = {"org.limit8": "local"}
        if chance() < 0.3:
            project["uses"] = [self.random.choice(self.overlays)]
        if chance() < 0.1:
            project["state"] = "closed"
        if chance() < 0.02:
            project["restricted"] = True
        if chance() < 0.02:
            project["denies"] = [self.random.choice(self.people)]
        return project

    def grants(self, **wanted):
        people = iter(self.random.sample(self.people, sum(wanted.values())))
        return {role: [next(people) for _ in range(number)] for role, number in wanted.items()}

    def rules(self, number, topic, enforced=0):
        rules = [{"id": f"R-{next(self.numbers)}", "text": self.sentence()} for _ in range(number)]
        for index in range(0, number, 2):
            rules[index]["sets"] = {f"{topic}.limit{index}": self.random.randrange(100)}
        for rule in rules[:enforced]:
            rule["enforced"] = True
        return rules

    def sentence(self):
        return "{} the {} {}, {}.".format(*map(self.random.choice, (VERBS, SUBJECTS, CASES, REASONS)))
