# @package _global_
# Its settings are the defaults: stage/, and tuning/ for a stage on one kind of env.
recipe: fast
