# @package _global_
# No paper has this stage. Its view is the one that recipe=paper transfers with.
defaults:
  - /recipe/fast/skill_learning
  - _self_

when:
  env=multiroom|four_rooms|maze|loop_maze:
    env: {view_size: 3}
