"""The entry point. A command is over in a moment, so the garbage collector runs seldom."""

import gc


def start() -> int:
    gc.set_threshold(200_000, 20, 100)
    from bot.main import main

    status = main()
    gc.freeze()  # or the interpreter would scan everything once more on its way out
    return status
