"""The Microsoft Teams front end. Only `app` and what it imports need the extra `teams`."""
