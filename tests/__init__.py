import gc

gc.set_threshold(200_000, 20, 100)  # as in the program, and before the SDKs are imported
