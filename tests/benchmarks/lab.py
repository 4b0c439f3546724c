"""What the benchmarks of one run share: a scratch folder, and each firm as a file, an org and a database."""

import shutil
import time
from itertools import count

import yaml

from bot.tools import catalogue
from storage.firm_file.load import load
from tests.benchmarks import firms
from tests.benchmarks.processes import loadpath
from tree.people import Roster, is_group


class Lab:
    def __init__(self, root, seed=1):
        self.seed = seed
        self.root, self._numbers, self._orgs, self._homes = root, count(), {}, {}

    def folder(self):
        path = self.root / str(next(self._numbers))
        path.mkdir()
        return path

    def file(self, size):
        path = self.root / f"firm-{size.projects}-{size.people}.yaml"
        if not path.exists():
            firm = firms.generate(size, self.seed)
            path.write_text(yaml.dump(firm, Dumper=yaml.CSafeDumper, sort_keys=False, width=200))
        return path

    def org(self, size):
        """With a fifth of the people in each chat group, as a running bot would have learnt."""
        if size not in self._orgs:
            org = load(self.file(size), time.time(), catalogue.names()).org
            accounts = tuple(person.accounts[0] for person in org.people)
            groups = sorted({grant.principal for grant in org.grants if is_group(grant.principal)})
            self._orgs[size] = org.put(*(Roster(id, accounts[i::5]) for i, id in enumerate(groups)))
        return self._orgs[size]

    def home(self, size):
        """A new LOADPATH_HOME with the firm applied."""
        if size not in self._homes:
            self._homes[size] = self.folder()
            loadpath(self._homes[size], "apply", self.file(size))
        return shutil.copytree(self._homes[size], self.folder(), dirs_exist_ok=True)
