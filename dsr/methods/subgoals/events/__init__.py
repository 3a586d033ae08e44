"""From steps to events: the changes that the agent causes. No network is involved."""
