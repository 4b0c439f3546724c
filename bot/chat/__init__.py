"""What a chat platform must provide, and what Slack, Teams and the demo share."""
