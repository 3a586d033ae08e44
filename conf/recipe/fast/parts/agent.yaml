# @package _global_
# PPO's settings for each kind of env, which goal_transfer and skill_learning share.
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
  kind=vector recipe=fast bonus=subgoals|observation_count|etd: &faster
    optimizer: {lr: 4.0e-3}
  kind=vector subgoals_agent=true: *faster
  # Steps are small in most vector envs, so a new state is several steps away, and the goal is many.
  kind=vector recipe=fast bonus=subgoals: &farsighted
    rollout: {gamma: 0.99, gae_lambda: 0.9}
  kind=vector subgoals_agent=true bonus=none: *farsighted
  kind=vector scene=false bonus=subgoals:
    bonus: {state: 0.007}
  # With a higher rate or shorter rollouts, PointMaze is learnt and lost in turns.
  actions=continuous recipe=fast bonus=subgoals|observation_count|etd: &calmer
    optimizer: {lr: 1.0e-3}
    rollout: {length: 64, gamma: 0.99, gae_lambda: 0.9}
  actions=continuous subgoals_agent=true: *calmer
  actions=continuous bonus=subgoals:
    bonus: {state: 0.007}
  # A task that needs memory must also tell colours apart. These were chosen on ObstructedMaze-Full.
  recipe=fast bonus=subgoals|observation_count|etd kind=grid model.recurrent=true: &remembering
    model: {hidden: [256, 128], memory: 128, layer_norm: true, colour_gain: 1}
  subgoals_agent=true kind=grid model.recurrent=true: *remembering
  # Images and boards have more to tell apart. These were chosen on Crafter.
  recipe=fast bonus=subgoals|observation_count|etd scene=true actions=discrete: &larger
    num_envs: 64
    lr_decay: 0.6
    model: {hidden: [256, 256], channels: [32, 32, 32], layer_norm: true, focus: 1.5}
    optimizer: {lr: 1.0e-3}
    loss: {entropy_coeff: 0.01, normalize_advantage: true}
    rollout: {length: 32, minibatches: 8, gamma: 0.97, gae_lambda: 0.7}
  subgoals_agent=true scene=true actions=discrete: *larger
  recipe=fast bonus=subgoals|observation_count|etd kind=pixels actions=discrete: &convolutional
    model: {hidden: [256]}
    optimizer: {lr: 6.0e-4}
  subgoals_agent=true kind=pixels actions=discrete: *convolutional
