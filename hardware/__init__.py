"""Drivers for real devices. An arm's is a `rtsim.arm.real.driver.Driver`."""
