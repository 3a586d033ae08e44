# @package _global_
when:
  env=multiroom|four_rooms|maze|loop_maze:
    env: {layout_seed: 0}
  kind=grid|vector bonus=pellets:
    # docs/pellets.md has the reasons.
    bonus: {cap: 1.0}
    partitions: {rate_decay: null}
    metric: {every: 16, target_every: 500}
  kind=grid:
    # Episodes last about 100 steps. Random play must come all along the tour of the pellets, not only at its end.
    steps: 250_000
    epsilon: {patience: 6, spell: 10, final: 0.15}
    # An episode's pellets sum to 1 or 2, and the agent would tour them rather than end it at the goal.
    reward_scale: 10
  kind=vector:
    # Small networks learn fast here, and a longer average would lag behind them.
    q: {average: 5000}
  kind=vector bonus=pellets:
    # The goal must outweigh a tour of the pellets. Huber's corner moves with it, so means stay means.
    reward_scale: 10
    loss: {huber: 10}
    # A greedy policy that relies on random steps to get unstuck would score badly.
    epsilon: {patience: 100, final: 0.01}
  kind=pixels:
    steps: 250_000
    model: {hidden: [256]}
    optimizer: {lr: 2.5e-4}
    metric: {every: 128, target_every: 4000, lr: 1.0e-4}
    q: {target_every: 4000, n_step: 3}
    epsilon: {final: 0.02, steps: 40_000}
    partitions: {gap: 3000, growth: 1.15}
  task=atari:
    eval_episodes: 10
    q: {clip_reward: true}
  # docs/pellets.md has the reasons.
  lives=true:
    num_envs: 32
    log_every: 10_000
    eval_episodes: 20
    model: {saturate: true}
    replay: {size: 500_000}
    metric: {every: 256, lr: 1.0e-3}
    q: {every: 32, target_every: 6400, n_step: 5, priority: 0.6}
    epsilon: {patience: 120, spell: 120, evaluation_patience: 500}
    partitions: {max: 256, gap: 4000, growth: 1.01}
  lives=true pretrained_loss=effort:
    metric: {every: 128, lr: 1.0e-4}
  lives=true bonus=pellets:
    bonus: {cap: 0.3}
  lives=true bonus=pellets pretrained_loss=player:
    epsilon: {guided: 0.5}
    partitions: {rate_decay: null}
