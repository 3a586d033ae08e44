"""What Python programs and the commands call: from overrides to a config, a stage and a Trainer."""
