# @package _global_
# The files in paper/ hold what differs from recipe=fast.
recipe: paper
