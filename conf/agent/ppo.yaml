# @package _global_
# Plain PPO, for the papers' bonuses and for counts.
agent: ppo
num_envs: 64
reward_scale: 1
reward_unit: 10
lr_decay: 0
optimizer: {lr: 1.5e-3}
entropy: {boost: 6}
loss: {name: ppo}
rollout: {length: 16, gamma: 0.98, gae_lambda: 0.9}
when:
  kind=vector:
    # Such an env is seldom cheaper than an update, so each step gets more of them.
    num_envs: 16
    # Their episodes are often short, and a critic with larger targets then keeps the policy from learning.
    reward_unit: 3
    rollout: {length: 32, gamma: 0.99, gae_lambda: 0.95}
  kind=pixels:
    reward_unit: 1
    rollout: {gamma: 0.99, gae_lambda: 0.95}
