"""The path of a request: store, authorize, compile, ask Claude, save, deliver."""
