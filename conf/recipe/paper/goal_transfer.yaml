# @package _global_
# DS-VIC's transfer. Its learner is conf/agent/paper.yaml.
agent: paper
steps: 8_200_000
model: {latent: 128, option_first: false}
when:
  env=multiroom|four_rooms|maze|loop_maze:
    env: {view_size: 3, goal_vector: true, face_east: true}
  bonus=count|heuristic:
    bonus: {scale: 0.1, novelty: count_plus_one}
  bonus=heuristic:
    bonus: {landmark_weight: 1.05}
  bonus=decision_states|diayn|random_encoder:
    bonus: {scale: 0.01, novelty: count_plus_one, normalize: false, estimate: prior, reads: view_before}
  bonus=infobot:
    # Its encoder was trained with its memory. N3S4 fails with single views, or with ten times the scale.
    bonus: {scale: 0.001, novelty: count_plus_one, normalize: false, reads: history}
  kind=grid bonus=random_encoder:
    # The encoder of discovery.
    bonus:
      encoder: {grid_cnn: true, channels: [16, 32, 64], hidden: [64], full_one_hot: false, option_first: true}
  bonus=rnd:
    # Or its student could fit the teacher exactly.
    model: {hidden: [64]}
  task=multiroom room_size=4:
    steps: 500_000
    rollout: {length: 5}
  task=multiroom room_size=4 bonus=random_encoder:
    bonus: {scale: 0.1}
  task=multiroom room_size=4 bonus=decision_states|diayn:
    # A trained encoder's KL differs severalfold between runs, and a large one outbids the goal.
    bonus: {normalize: true, scale: 0.05}
