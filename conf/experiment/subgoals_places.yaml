# @package _global_
# Whether paying for places helps, in worlds whose goal lies behind doorways. FarGoal needs the robotics extra.
defaults:
  - override /stage: goal_transfer
  - override /env: gym
  - override /bonus: subgoals
  - override /loss: ppo

env: {id: "benchmarks.probe_envs:KeyDoor-v0"}
pretrained: auto
steps: 100_000
eval_episodes: 50
when:
  env.id=benchmarks.probe_envs:FarGoal-v0:
    steps: 300_000

hydra:
  sweeper:
    params:
      env.id: >-
        benchmarks.probe_envs:KeyDoor-v0, benchmarks.probe_envs:PointRooms-v0, benchmarks.probe_envs:FarGoal-v0
      bonus.place: 0,0.05
      seed: 50,51,52,53,54
