# @package _global_
# Whether the bonus does harm, beside the same agent without it. LunarLander needs the package Box2D.
defaults:
  - override /stage: goal_transfer
  - override /env: gym

env: {id: CartPole-v1}
pretrained: auto
subgoals_agent: true
steps: 100_000
eval_episodes: 50
when:
  env.id=Pendulum-v1:
    steps: 200_000
  env.id=LunarLander-v3:
    steps: 1_500_000

hydra:
  sweeper:
    params:
      env.id: >-
        CartPole-v1, Pendulum-v1, Acrobot-v1, LunarLander-v3, Taxi-v4,
        benchmarks.trait_envs:FarPrize-v0, benchmarks.trait_envs:NearPrize-v0,
        benchmarks.trait_envs:Playground-v0, benchmarks.trait_envs:Hover-v0,
        benchmarks.trait_envs:HoverContinuous-v0, benchmarks.trait_envs:FaintPole-v0
      bonus: subgoals,none
      seed: 40,41,42,43,44
