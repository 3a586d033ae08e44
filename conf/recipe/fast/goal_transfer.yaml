# @package _global_
when:
  kind=grid:
    # Rewards here are at most 1, and a bonus is 200 times smaller.
    rollout: {gamma: 0.98, gae_lambda: 0.9, value_scale: 10}
  kind=vector:
    # Such an env is seldom cheaper than an update, so each step gets more of them.
    num_envs: 16
    rollout: {length: 32, value_scale: 10, largest_return: 3}
  # The agent for keys and doors. docs/subgoals.md has the reasons.
  recipe=fast bonus=subgoals|observation_count|etd: &agent
    model: {action_trace: true, focus: 1, colour_gain: 0.3}
    optimizer: {lr: 2.0e-3}
    entropy: {boost: 1}
    loss: {entropy_coeff: 0, barrier_coeff: 2.5e-3, normalize_advantage: false, clip_epsilon: 0.3}
    rollout: {gamma: 0.98, gae_lambda: 0.85, value_scale: 3}
  subgoals_agent=true: *agent
  recipe=fast bonus=subgoals: &settling
    lr_decay: 0.4
  subgoals_agent=true bonus=none: *settling
  # The agent's advantages are not standardised, so it needs rewards of a known size.
  recipe=fast bonus=subgoals reward_scale=1: &sized
    reward_size: 2.5
  subgoals_agent=true bonus=none reward_scale=1: *sized
  kind=vector recipe=fast bonus=subgoals|observation_count|etd: &faster
    optimizer: {lr: 4.0e-3}
  kind=vector subgoals_agent=true: *faster
  # Steps are small in most vector envs, so a new state is several steps away, and the goal is many.
  kind=vector recipe=fast bonus=subgoals: &farsighted
    rollout: {gamma: 0.99, gae_lambda: 0.9}
  kind=vector subgoals_agent=true bonus=none: *farsighted
  kind=vector bonus=subgoals:
    bonus: {state: 0.01}
  # With a higher rate or shorter rollouts, PointMaze is learnt and lost in turns.
  actions=continuous recipe=fast bonus=subgoals|observation_count|etd: &calmer
    optimizer: {lr: 1.0e-3}
    rollout: {length: 64, gamma: 0.99, gae_lambda: 0.9}
  actions=continuous subgoals_agent=true: *calmer
  actions=continuous bonus=subgoals:
    bonus: {state: 0.01}
