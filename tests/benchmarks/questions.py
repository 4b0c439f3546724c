"""Random access questions about an org, and the CPU time that answering a list of them takes."""

import random
import time

from tree.access import ACTIONS
from tree.people import is_group


def access_questions(org, count):
    """(actor, action, node). Half concern someone with a grant there, or nearly all would be denied."""
    choose = random.Random(1).choice
    people, nodes = [person.id for person in org.people], list(org.nodes)
    questions = []
    for number in range(count):
        node = choose(nodes)
        near = [grant.principal for grant in org.grants.at(node.key) if not is_group(grant.principal)]
        questions.append((org.actor(choose(near if near and number % 2 else people)), choose(ACTIONS), node))
    return questions


def seconds_each(answer, questions):
    started = time.process_time()
    for question in questions:
        answer(*question)
    return (time.process_time() - started) / len(questions)
