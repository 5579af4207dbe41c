"""Predicates that run every tick, and the injury figures behind them."""
