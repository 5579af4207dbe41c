"""Drivers for real devices. An arm's driver implements `rtsim.arm.drive.Drive`."""
