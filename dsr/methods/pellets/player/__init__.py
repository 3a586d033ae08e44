"""Our additions for games with lives: a distance that follows the player's sprite, and routes."""
