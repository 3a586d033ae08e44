# @package _global_
# Whether subgoals do harm where no exploration is needed. Each bonus has its default agent.
defaults:
  - override /stage: goal_transfer
  - override /env: gym

env: {id: CartPole-v1}
pretrained: auto
steps: 150_000
eval_episodes: 30

hydra:
  sweeper:
    params:
      env.id: CartPole-v1,Acrobot-v1,Taxi-v4
      bonus: subgoals,none
      seed: 10,11,12
