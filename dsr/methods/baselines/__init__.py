"""The bonuses that other methods are compared with: counts, RND, ICM and ETD."""
