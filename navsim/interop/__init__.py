"""Gymnasium's interfaces: navsim's tasks behind them, and navsim's terms around them."""
