"""DS-VIC, "Unsupervised Discovery of Decision States for Transfer in Reinforcement Learning"."""
