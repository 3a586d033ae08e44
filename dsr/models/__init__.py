"""Networks, built from an env's spec, and the actors that run them."""
