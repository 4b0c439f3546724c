"""The catalogue names its commands in text, which no type checker reads."""

from bot.commands.catalogue import CATALOGUE, TOPICS


def test_each_command_is_listed_once_under_its_own_words_and_heading():
    listed = [(topic, words) for topic, commands in TOPICS.items() for words in commands]
    assert [(command.topic, command.words) for command in CATALOGUE.values()] == listed


def test_unknown_words_name_no_command():
    assert "rule" not in CATALOGUE and CATALOGUE.get("os:system") is None
