"""The firm's records: the log, how long text is kept, evidence, recall and rehearsal."""
