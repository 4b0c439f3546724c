"""What a running bot's parts share: the command runner, the exit, threads and background tasks."""
