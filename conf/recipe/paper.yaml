# @package _global_
# The files in paper/ state every setting of the papers' methods, so no change to another default moves them.
recipe: paper
