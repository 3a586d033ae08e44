# @package _global_
# Its settings are in paper/, by stage.
recipe: paper
