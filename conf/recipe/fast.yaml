# @package _global_
# Its values are the stage's own, and for each kind of env those in fast/.
recipe: fast
