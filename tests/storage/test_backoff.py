from storage.backoff import backoff


def test_the_wait_doubles_up_to_the_longest_however_many_tries_there_were():
    assert [backoff(tries, 0.5, 600) for tries in (0, 1, 2, 10, 11, 10**6)] == [0.5, 1, 2, 512, 600, 600]
