"""Any Gymnasium env: making it, finding out what it offers, and stepping many copies."""
