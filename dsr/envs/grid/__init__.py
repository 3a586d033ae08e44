"""The compiled gridworld, and the stock MiniGrid envs that it is scored on."""
